//go:build linux

// Package agents_test runs the examples of docs/agents.md, and checks the output that the page shows.
package agents_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"syscall"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// examplesVariable names a folder with each example, and its output beside it.
const examplesVariable = "AIRLOCK_TEST_EXAMPLES"

// TestMain prepares the examples while the repository and the module cache are
// still in reach. The tests run in a child, since the rig exits on a failure.
func TestMain(m *testing.M) {
	if os.Getenv(examplesVariable) != "" {
		rig.Main(m)
	} else if err := prepareAndTest(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func prepareAndTest() error {
	dir, err := os.MkdirTemp("/var/tmp", "airlock-examples-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := errors.Join(os.Chmod(dir, 0o755), extract(dir)); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-o", dir+"/example", dir+"/example.go")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("the Go example does not build: %s", out)
	}

	tests := exec.Command("/proc/self/exe", os.Args[1:]...)
	tests.Env, tests.Stdout, tests.Stderr = append(os.Environ(), examplesVariable+"="+dir), os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // For Pdeathsig.
	return tests.Run()
}

func extract(dir string) error {
	page, err := os.ReadFile("../../docs/agents.md")
	for _, block := range regexp.MustCompile("(?s)```(go|python|js)\n(.*?)```\n\n```text\n(.*?)```").FindAllSubmatch(page, -1) {
		name := dir + "/example." + string(block[1])
		err = errors.Join(err, os.WriteFile(name, block[2], 0o644), os.WriteFile(name+".out", block[3], 0o644))
	}
	return err
}

func TestExamples(t *testing.T) {
	dir := os.Getenv(examplesVariable)
	for language, argv := range map[string][]string{
		"go":     {dir + "/example"},
		"python": {"python3", dir + "/example.python"},
		"js":     {"node", dir + "/example.js"},
	} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			rig.Need(t, argv[0])
			w := rig.New(t)
			w.Finish(w.Program(argv[0], argv[1:]...)).OK().Quiet().Prints(w.Read(dir + "/example." + language + ".out"))
		})
	}
}
