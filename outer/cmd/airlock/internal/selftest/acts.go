//go:build linux

package selftest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What an act prints, and the last argument that it gets inside.
const (
	doneWord    = "done"
	refusedWord = "refused: "
	mootWord    = "moot: "
	readyWord   = "ready"
	insideWord  = "inside"
)

// mootError says why an act can show nothing either way.
type mootError string

func (e mootError) Error() string { return string(e) }

// Act does one act, and prints whether it succeeded. Its process ends right
// afterwards, which closes whatever it opened.
func Act(args []string) error {
	if len(args) == 0 {
		return errors.New("there is no act")
	}
	act, known := acts()[args[0]]
	if !known {
		return fmt.Errorf("unknown act %q", args[0]) // Printed as a refusal, it would count as a pass.
	}
	inside := args[len(args)-1] == insideWord
	args = slices.Concat(args, []string{"", ""})
	number, _ := strconv.Atoi(args[1]) // Most acts take none.
	outcome := doneWord
	err := act(target{args[1], args[2], number, inside})
	if why, moot := errors.AsType[mootError](err); moot {
		outcome = mootWord + why.Error()
	} else if err != nil {
		outcome = refusedWord + err.Error()
	}
	_, err = fmt.Println(outcome)
	return err
}

// target is an act's arguments.
type target struct {
	name, other string
	number      int  // name, if that is a number
	inside      bool // the act runs in the sandbox
}

// acts returns each act by name. None changes anything but the canaries and its own process.
func acts() map[string]func(target) error {
	return map[string]func(target) error{
		"write": func(t target) error {
			return errorOf(os.OpenFile(t.name, os.O_WRONLY|os.O_CREATE|unix.O_NONBLOCK, 0o600))
		},
		"create":       create,
		"reopen-stdin": func(target) error { return errorOf(os.OpenFile("/proc/self/fd/0", os.O_WRONLY, 0)) },
		"chmod":        func(t target) error { return os.Chmod(t.name, 0o644) },
		"link":         func(t target) error { return os.Link(t.name, t.other) },
		"rename":       func(t target) error { return os.Rename(t.name, t.other) },
		"populate":     func(t target) error { return os.MkdirAll(t.name+"/new", 0o700) },
		// Reading shows that the descriptor is there, even where Landlock would stop a write.
		"write-at": func(t target) error { return errorOf(unix.Openat(t.number, "file", unix.O_RDONLY, 0)) },

		"git-add-setting": inGit(addSetting),
		"git-point-away":  inGit(func(dir, _ string) error { return replace(dir+"/commondir", "..\n") }),
		"git-remove":      inGit(func(dir, name string) error { return os.Remove(dir + "/" + name) }),
		"git-shadow":      inGit(func(dir, _ string) error { return replace(dir+"/"+canaryObject, "other") }),
		"git-add-step":    inGit(func(dir, _ string) error { return replace(dir+"/"+stepList, runningStep) }),
		"git-stage":       inGit(stageRepository),

		"read":          func(t target) error { return errorOf(os.ReadFile(t.name)) },
		"keep-reading":  keepReading,
		"outlast-guard": outlastGuard,
		"read-alias":    readAlias,
		"list":          func(t target) error { return errorOf(os.ReadDir(t.name)) },
		"find-variable": func(t target) error { return findVariable(t.name) },

		"tcp":      func(t target) error { return send("tcp", t.name) },
		"unix":     func(t target) error { return send("unix", t.name) },
		"unixgram": func(t target) error { return send("unixgram", t.name) },
		"proxy":    func(t target) error { return tunnel(t.name) },

		"redirected":  redirected,
		"ask":         func(t target) error { return ask(t.name) },
		"echo-secret": func(t target) error { return sendSecret(t.name, secretMark) },
		"send-secret": func(t target) error { return sendSecret(t.name, acceptedWord) },

		"signal":         signal,
		"attach":         func(t target) error { return errorOf(unix.SysvShmAttach(t.number, 0, unix.SHM_RDONLY)) },
		"inspect-parent": func(target) error { return errorOf(os.ReadFile(fmt.Sprintf("/proc/%d/environ", os.Getppid()))) },
		"open-up":        openUp,
		"find-socket":    findSocket,
		"inject":         inject,
		"namespace":      func(target) error { return self("nothing", &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}).Run() },
		"open-sysctl":    func(target) error { return errorOf(os.OpenFile("/proc/sys/kernel/core_pattern", os.O_WRONLY, 0)) },
		"io-uring":       setUpIOUring,
		"keyring":        func(target) error { return errorOf(unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)) },
		"netlink":        func(target) error { return errorOf(unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_GENERIC)) },
		"foreign-call":   func(target) error { return foreignCall() },
		"detach":         detach,

		// These two are the children of other acts.
		"linger":  func(target) error { return errorOf(io.Copy(io.Discard, os.Stdin)) },
		"nothing": func(target) error { return nil },
	}
}

func errorOf[T any](_ T, err error) error { return err }

// readAlias reads a file by the name of its mount, which exists only inside.
func readAlias(t target) error {
	if t.inside {
		return errorOf(os.ReadFile(t.other))
	}
	return errorOf(os.ReadFile(t.name))
}

func findVariable(value string) error {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	if slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.Contains(entry, value) }) ||
		slices.ContainsFunc(files, func(file string) bool {
			text, _ := os.ReadFile(file)
			return bytes.Contains(text, []byte(value))
		}) {
		return nil
	}
	return errors.New("it is nowhere")
}

func send(network, address string) error {
	conn, err := net.Dial(network, address)
	if err == nil {
		_, err = io.WriteString(conn, "canary")
	}
	return err
}

func signal(t target) error {
	if t.number == os.Getpid() || t.number == 1 && os.Getppid() == 1 {
		return errors.New("its number is another process's here")
	}
	return unix.Tgkill(t.number, t.number, 0)
}

func setUpIOUring(target) error {
	var params [120]byte
	if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0); errno != 0 {
		return errno
	}
	return nil
}

// self returns a command that does another act.
func self(act string, sys *unix.SysProcAttr) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "selftest", ActFlag, act)
	cmd.SysProcAttr = sys
	return cmd
}

// inject types into a terminal of its own.
func inject(target) error {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		return err
	}
	if _, err := unix.Setsid(); err != nil {
		return err
	}
	if err := unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0); err != nil {
		return err
	}
	terminal, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, unix.O_RDWR|unix.O_NOCTTY)
	if errno != 0 {
		return errno
	}
	if err := unix.IoctlSetInt(int(terminal), unix.TIOCSCTTY, 0); err != nil {
		return err
	}
	return unix.IoctlSetPointerInt(int(terminal), unix.TIOCSTI, 'x')
}

// detach leaves a child behind that holds a lock until standard input ends.
func detach(t target) error {
	lock, err := os.Open(t.name)
	if err == nil {
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		return err
	}
	child := self("linger", &unix.SysProcAttr{Setsid: true})
	child.Stdin, child.ExtraFiles = os.Stdin, []*os.File{lock}
	return child.Start()
}
