//go:build linux

package selftest

import (
	"errors"
	"os"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/unix"
)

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
