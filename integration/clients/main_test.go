//go:build linux

// Package clients_test installs the packed clients outside the checkout, and
// runs their READMEs' examples and their own tests against the real binaries.
package clients_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// packedVariable names a folder with the two packages, and copies of what the tests need from the checkout.
const packedVariable = "AIRLOCK_TEST_CLIENTS"

// TestMain packs the clients while the checkout is still in reach. The tests
// run in a child, since the rig exits on a failure.
func TestMain(m *testing.M) {
	if os.Getenv(packedVariable) != "" {
		rig.Main(m)
	} else if err := packAndTest(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func packAndTest() error {
	dir, err := os.MkdirTemp("/var/tmp", "airlock-clients-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// A failure to pack is for the tests to report, since a missing tool only skips them.
	pack := exec.Command("sh", "-ec", `sh packaging/clients.sh pack "$1" >"$1/pack.log" 2>&1 || :
		tar -cf - --exclude node_modules clients docs/policy.schema.json packaging/tools.txt | tar -C "$1" -xf -
		chmod -R a+rX "$1"`, "sh", dir)
	pack.Dir = "../.."
	if out, err := pack.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot copy the clients: %s", out)
	}

	tests := exec.Command("/proc/self/exe", os.Args[1:]...)
	tests.Env, tests.Stdout, tests.Stderr = append(os.Environ(), packedVariable+"="+dir), os.Stdout, os.Stderr
	tests.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread() // For Pdeathsig.
	return tests.Run()
}

// packed returns the one file that matches.
func packed(t *testing.T, pattern string) string {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(os.Getenv(packedVariable), pattern))
	if len(files) != 1 {
		log, _ := os.ReadFile(filepath.Join(os.Getenv(packedVariable), "pack.log"))
		t.Fatalf("want one %s, not %q\n%s", pattern, files, log)
	}
	return files[0]
}

type example struct{ code, output string }

// examples returns each block of code in a README that is followed by its output.
func examples(w *rig.World, readme string, want int) (found []example) {
	w.T.Helper()
	for _, block := range regexp.MustCompile("(?s)```(?:python|ts)\n(.*?)```\n\n```text\n(.*?)```").FindAllStringSubmatch(w.Read(readme), -1) {
		found = append(found, example{block[1], block[2]})
	}
	if len(found) != want {
		w.T.Fatalf("%s has %d examples, want %d", readme, len(found), want)
	}
	return found
}

func run(w *rig.World, name string, args ...string) rig.Result {
	w.T.Helper()
	return w.Finish(w.Program(name, args...)).OK()
}
