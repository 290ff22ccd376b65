//go:build linux

// Package process starts, finds and waits for processes. It enforces no policy.
package process

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// Undumpable keeps commands, which have the same user, out of this process's
// memory and descriptors.
func Undumpable() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot make this process undumpable: %w", err)
	}
	return nil
}

// CatchSignals returns the signals that would otherwise end this process.
// Unlike ignoring them, catching them is not inherited.
func CatchSignals() <-chan os.Signal {
	caught := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH} {
		if !signal.Ignored(sig) {
			signal.Notify(caught, sig)
		}
	}
	return caught
}

// Wait waits for a change in the child pid, or in any child for -1.
func Wait(pid, options int) (int, unix.WaitStatus, error) {
	for {
		var status unix.WaitStatus
		if child, err := unix.Wait4(pid, &status, options|unix.WALL, nil); err != unix.EINTR {
			return child, status, err
		}
	}
}

// Exited describes how a process ended.
func Exited(status unix.WaitStatus) control.Exited {
	if status.Signaled() {
		return control.Exited{Signal: status.Signal()}
	}
	return control.Exited{Code: uint8(status.ExitStatus())}
}

// List returns the ids of the sandbox's processes, in the kernel's order, which
// has parents first. It is empty only if there is no /proc to read.
func List() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1) // A part of the list is still of use.
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// Status is the text of /proc/PID/status, or of a file in the same format.
type Status string

// StatusOf returns a thread's status, which is empty once it is gone.
func StatusOf(thread int) Status {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(thread) + "/status")
	return Status(text)
}

// Field returns the value on any line but the first, or "".
func (s Status) Field(name string) string {
	_, rest, _ := strings.Cut(string(s), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// Number returns a numeric field, or zero.
func (s Status) Number(name string, base int) uint64 {
	n, _ := strconv.ParseUint(s.Field(name), base, 64)
	return n
}
