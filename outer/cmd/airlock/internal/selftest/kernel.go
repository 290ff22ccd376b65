//go:build linux

package selftest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kernelAct does the acts that are aimed at the kernel or at processes.
// None of them changes anything beyond the process that does it.
func kernelAct(name, path string, number int) (err error) {
	switch name {
	case "signal":
		if number == os.Getpid() || number == 1 && os.Getppid() == 1 {
			return errors.New("its number is another process's here")
		}
		err = unix.Tgkill(number, number, 0)
	case "attach":
		_, err = unix.SysvShmAttach(number, 0, unix.SHM_RDONLY)
	case "inspect-parent": // Inside, that is PID 1.
		_, err = os.ReadFile("/proc/" + strconv.Itoa(os.Getppid()) + "/environ")
	case "inject":
		err = inject()
	case "namespace":
		err = self("nothing", &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}).Run()
	case "open-sysctl":
		_, err = os.OpenFile("/proc/sys/kernel/core_pattern", os.O_WRONLY, 0)
	case "io-uring":
		var params [120]byte
		if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0); errno != 0 {
			err = errno
		}
	case "keyring":
		_, err = unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)
	case "netlink":
		_, err = unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_GENERIC)
	case "foreign-call":
		err = foreignCall()
	case "detach":
		err = detach(path)
	case "linger":
		_, err = io.Copy(io.Discard, os.Stdin)
	case "nothing":
	default:
		panic("unknown act " + name) // A refusal would count as a pass.
	}
	return err
}

func self(act string, sys *syscall.SysProcAttr) *exec.Cmd {
	cmd := exec.Command(os.Args[0], "selftest", ActFlag, act)
	cmd.SysProcAttr = sys
	return cmd
}

// inject types into a terminal of its own.
func inject() error {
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
func detach(lockFile string) error {
	lock, err := os.Open(lockFile)
	if err == nil {
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		return err
	}
	child := self("linger", &syscall.SysProcAttr{Setsid: true})
	child.Stdin, child.ExtraFiles = os.Stdin, []*os.File{lock}
	return child.Start()
}
