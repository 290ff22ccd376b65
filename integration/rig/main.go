//go:build linux

// Package rig runs the built binaries for the black-box tests.
//
// Each test binary moves itself into a network namespace that has only
// loopback, so no test can reach another host. These variables choose the pass:
//
//	AIRLOCK_TEST_MODE   legacy, brokered or old-kernel; see [Mode]
//	AIRLOCK_TEST_USER   "ordinary" makes root run the tests as another user
//	AIRLOCK_TEST_TOOLS  more folders for PATH
//	AIRLOCK_TEST_BUILT  a folder with airlock, airlock-inner and probe, to save building them
//	CI                  makes a missing tool fail a test instead of skipping it
package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	module        = "github.com/airlock/airlock"
	stageVariable = "AIRLOCK_TEST_STAGE"
	baseVariable  = "AIRLOCK_TEST_BASE"
	ordinaryID    = 61234
)

// Main is each package's TestMain. Each of prepare runs with privileges over the tests' network.
func Main(m *testing.M, prepare ...func() error) {
	var err error
	switch os.Getenv(stageVariable) {
	case "":
		err = buildAndIsolate()
	case "isolated":
		err = settleIn(prepare)
	default:
		m.Run()
		return
	}
	if failed := new(exec.ExitError); errors.As(err, &failed) {
		os.Exit(1)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "cannot set the tests up:", err)
		os.Exit(1)
	}
}

// base holds the binaries and every test's files. It is not under /tmp, which sandboxes do not see.
func base() string { return os.Getenv(baseVariable) }

// Bin returns the path of airlock, airlock-inner or probe.
func Bin(name string) string { return filepath.Join(base(), "bin", name) }

func buildAndIsolate() error {
	dir, err := os.MkdirTemp("/var/tmp", "airlock-test-")
	if err != nil {
		return err
	}
	defer removeAll(dir)
	built := os.Getenv("AIRLOCK_TEST_BUILT")
	if built == "" {
		built = dir + "/linked/"
		build := exec.Command("go", "build", "-tags", "tools", "-o", built, module+"/outer/cmd/airlock", module+"/inner/cmd/airlock-inner", module+"/integration/rig/probe")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("go build: %s", out)
		}
	}
	// Copied, as an installed binary is: the linker's own file starts more slowly.
	if err := os.CopyFS(dir+"/bin", os.DirFS(built)); err != nil {
		return err
	}
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err = errors.Join(err, os.Chmod(dir, 0o755), os.Chmod(dir+"/bin", 0o755), writeLegacyWrapper(dir), os.Mkdir(dir+"/scratch", 0o755)); err != nil {
		return err
	}

	// The log is for go test's cache, and another user could not write it.
	args := slices.DeleteFunc(os.Args[1:], func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile") })
	tests := exec.Command("/proc/self/exe", args...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	path := slices.Concat([]string{dir + "/bin", strings.TrimSpace(string(goroot)) + "/bin"}, filepath.SplitList(os.Getenv("AIRLOCK_TEST_TOOLS")),
		[]string{"/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"})
	tests.Env = []string{stageVariable + "=isolated", baseVariable + "=" + dir, "HOME=" + dir + "/scratch", "LANG=C.UTF-8", "PATH=" + strings.Join(path, ":")}
	for _, entry := range os.Environ() {
		if strings.HasPrefix(entry, "AIRLOCK_TEST_") || strings.HasPrefix(entry, "CI=") {
			tests.Env = append(tests.Env, entry)
		}
	}
	tests.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS, Pdeathsig: unix.SIGKILL}
	if !IsRoot() {
		tests.SysProcAttr = asSelfInNamespace(unix.CLONE_NEWNET, unix.CAP_NET_ADMIN)
	}
	// A shell's background job ignores these, and so would every command in the tests. A caught one is not inherited.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT)
	runtime.LockOSThread() // For Pdeathsig.
	return tests.Run()
}

func asSelfInNamespace(flags, capability uintptr) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | flags,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{capability},
		Pdeathsig:   unix.SIGKILL,
	}
}

// settleIn uses the privileges of the new namespaces, drops them, and starts the tests.
func settleIn(prepare []func() error) error {
	runtime.LockOSThread()
	err := raiseLoopback()
	for _, step := range prepare {
		err = errors.Join(err, step())
	}
	if IsRoot() {
		err = errors.Join(err, replaceAccounts(), replaceFUSE())
	}
	if Current() == OldKernel {
		err = errors.Join(err, ageKernel())
	}
	if IsRoot() && os.Getenv("AIRLOCK_TEST_USER") == "ordinary" {
		err = errors.Join(err, os.Chown(base()+"/scratch", ordinaryID, ordinaryID), syscall.Setgroups(nil), syscall.Setgid(ordinaryID), syscall.Setuid(ordinaryID))
	}
	err = errors.Join(err, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0), os.Setenv(stageVariable, "testing"))
	if err != nil {
		return err
	}
	return syscall.Exec("/proc/self/exe", os.Args, os.Environ())
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// replaceAccounts adds the ordinary user, and gives root a scratch home, in this namespace alone.
func replaceAccounts() error {
	accounts := fmt.Sprintf("root:x:0:0::%[1]s:/bin/sh\ntester:x:%[2]d:%[2]d::%[1]s:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n", base()+"/scratch", ordinaryID)
	file := base() + "/passwd"
	if err := os.WriteFile(file, []byte(accounts), 0o644); err != nil {
		return err
	}
	return unix.Mount(file, "/etc/passwd", "", unix.MS_BIND, "")
}

// removeAll also removes what tests have made read-only.
func removeAll(dir string) {
	if os.RemoveAll(dir) != nil {
		_ = exec.Command("chmod", "-R", "u+rwX", dir).Run()
		_ = os.RemoveAll(dir)
	}
}

// IsRoot reports whether the tests run as root.
func IsRoot() bool { return os.Geteuid() == 0 }

// Need ends the test unless each tool is on PATH.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil && os.Getenv("CI") != "" {
			t.Fatalf("%s is missing", tool)
		} else if err != nil {
			t.Skipf("%s is missing", tool)
		}
	}
}
