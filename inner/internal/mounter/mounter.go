//go:build linux

// Package mounter makes the mounts that bubblewrap cannot. It runs outside the
// sandbox, in a user namespace of its own, and is the only part of Airlock that
// holds capabilities there.
//
// Bubblewrap is its child, so the sandbox's namespaces lie within its own, and
// it can mount in them for as long as they last. It takes orders from the outer
// stage alone, and reads no file. Every path is opened without following a
// symlink, and every mount is made between two descriptors.
package mounter

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// Run takes TASK... -- PROGRAM ARGV... It does the tasks and runs
// the program, which is bubblewrap. If it is to serve orders, it does so until
// the program exits, and returns its status; else it becomes the program.
// A failure goes to the outer stage, in place of the inner stage's answer.
func Run(args []string, serve bool) (status int, err error) {
	end := slices.Index(args, "--")
	if end < 0 || end+2 >= len(args) {
		return 0, errors.New("the mounter takes TASK... -- PROGRAM ARGV... as its arguments")
	}
	runtime.LockOSThread() // Capabilities belong to a thread.
	var pid int
	overlays, err := prepare(args[:end], serve)
	if err == nil {
		pid, err = start(args[end+1], args[end+2:], serve)
	}
	if err != nil {
		if outer, failed := control.New(handoff.ControlFD); failed == nil {
			_ = outer.Fail(err) // If it is gone, nobody is waiting.
		}
		return 0, err
	}
	control.CloseFDs(handoff.ControlFD) // It is the inner stage's, and must close with that.
	go serveOrders(overlays)
	return wait(pid)
}

func start(program string, argv []string, asChild bool) (pid int, err error) {
	// Bubblewrap refuses to start with one, and exec then drops the rest.
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return 0, os.NewSyscallError("prctl", err)
	}
	if !asChild {
		err = syscall.Exec(program, argv, os.Environ())
	} else {
		unix.CloseOnExec(handoff.OrdersFD) // Nothing in the sandbox may give orders.
		pid, err = syscall.ForkExec(program, argv, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	}
	if err != nil {
		return 0, fault.New(fault.BwrapUnusable, "cannot run bubblewrap: %v", err)
	}
	return pid, nil
}

func wait(pid int) (int, error) {
	var status unix.WaitStatus
	for {
		switch _, err := unix.Wait4(pid, &status, 0, nil); {
		case err == unix.EINTR:
		case err != nil:
			return 0, os.NewSyscallError("wait4", err)
		case status.Signaled():
			return 128 + int(status.Signal()), nil
		default:
			return status.ExitStatus(), nil
		}
	}
}
