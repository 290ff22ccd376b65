//go:build linux

// Package leader leads the terminal session of one command, as a shell would.
//
// Were the command to lead its own session, the kernel would ignore Ctrl-Z,
// and would hang up on its background processes when it exits. The leader is
// an ordinary process inside the sandbox, with no more right than the command.
package leader

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
)

// The descriptors with which PID 1 starts the leader.
const (
	terminal = 0
	toPID1   = 3
)

// Run starts the command that PID 1 sends, and tells it of each stop and the end.
func Run() error {
	process.CatchSignals() // To outlive the command, even through a timeout's TERM.
	unix.CloseOnExec(toPID1)
	pid1, err := control.New(toPID1)
	if err != nil {
		return err
	}
	var cmd control.Spawn
	fds, err := pid1.Expect(&cmd)
	if err != nil {
		return err
	}
	pid, err := process.Start(&cmd, fds, &syscall.SysProcAttr{Setpgid: true, Foreground: cmd.Terminal.Foreground, Ctty: terminal})
	control.CloseFDs(fds...)
	if err != nil {
		return pid1.Fail(err)
	}
	if err := pid1.Send(&control.Started{PID: pid}); err != nil {
		return err
	}

	go resumeOnRequest(pid1, pid)
	for {
		_, status, err := process.Wait(pid, unix.WUNTRACED)
		if err != nil {
			return err
		}
		if !status.Stopped() {
			giveTerminal(unix.Getpid()) // A leader's exit hangs up on the foreground.
			exited := process.Exited(status)
			return pid1.Send(&exited)
		}
		if err := pid1.Send(&control.Stopped{Signal: status.StopSignal()}); err != nil {
			return err
		}
	}
}

func resumeOnRequest(pid1 *control.Conn, pid int) {
	for {
		var resume control.Resume
		if _, err := pid1.Expect(&resume); err != nil {
			return
		}
		group, err := unix.Getpgid(pid)
		if err != nil {
			return
		}
		if resume.Foreground {
			giveTerminal(group)
		} else {
			giveTerminal(unix.Getpid())
		}
		_ = unix.Kill(-group, unix.SIGCONT) // It may have just ended.
	}
}

func giveTerminal(group int) {
	// From the background this raises TTOU, unless the thread blocks it.
	runtime.LockOSThread()
	var ttou unix.Sigset_t
	ttou.Val[0] = 1 << (unix.SIGTTOU - 1)
	if unix.PthreadSigmask(unix.SIG_BLOCK, &ttou, nil) == nil {
		_ = unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, group) // The terminal may have hung up.
	}
}
