//go:build linux

// Package leader leads the terminal session of one command, as a shell would.
//
// Were the command to lead its own session, the kernel would ignore Ctrl-Z,
// and would hang up on its background processes when it exits. The leader is
// an ordinary process inside the sandbox, with no more rights than the command.
package leader

import (
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/sigaction"
)

// The descriptors with which PID 1 starts the leader.
const (
	terminal = 0
	toPID1   = 3
)

// Run starts the command that PID 1 sends, and reports each stop and the exit.
func Run(args []string) error {
	if len(args) > 0 { // Its own limits are looser than the command's.
		if err := process.Undumpable(); err != nil {
			return err
		}
	}
	signals := process.CatchSignals() // To outlive the command, even through a timeout's TERM.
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
	// A stop by one of these shows that the command wants its terminal. In $(...) a shell leaves them ignored.
	sigaction.Set(unix.SIGTTIN, sigaction.Action{})
	sigaction.Set(unix.SIGTTOU, sigaction.Action{})
	pid, err := start(args, &cmd, fds, &syscall.SysProcAttr{Setpgid: true, Foreground: cmd.Terminal.Foreground, Ctty: terminal})
	control.CloseFDs(fds...)
	if err != nil {
		return pid1.Fail(err)
	}
	if err := pid1.Send(&control.Started{PID: pid}); err != nil {
		return err
	}
	return command(pid).lead(pid1, signals, cmd.Terminal.Foreground)
}

// command is the process id of the leader's only child.
type command int

func (c command) lead(pid1 *control.Conn, signals <-chan os.Signal, foreground bool) (err error) {
	changes, resumes := make(chan unix.WaitStatus), make(chan control.Resume)
	go c.reportChanges(changes)
	go receiveResumes(pid1, resumes)
	for stopped := false; err == nil; {
		var poll <-chan time.Time
		if !foreground && !stopped {
			poll = time.After(pollInterval)
		}
		var stop unix.Signal
		select {
		case status := <-changes:
			if !status.Stopped() {
				giveTerminal(unix.Getpid()) // A leader's exit hangs up on the foreground.
				exited := process.Exited(status)
				return pid1.Send(&exited)
			}
			stop = status.StopSignal()
		case <-poll:
			stop = c.stopInGroup()
		case resume := <-resumes:
			foreground, stopped = resume.Foreground, false
			c.resume(foreground)
			err = pid1.Send(&resume) // Echoed, it says that keys now reach the command.
		case sig := <-signals:
			if sig == unix.SIGWINCH { // The leader gets it while it holds the foreground for the command.
				_ = unix.Kill(-c.group(), unix.SIGWINCH)
			}
		}
		if stop != 0 && !stopped {
			stopped, err = true, pid1.Send(&control.Stopped{Signal: stop})
		}
	}
	return err
}

func (c command) reportChanges(changes chan<- unix.WaitStatus) {
	for {
		_, status, err := process.Wait(int(c), unix.WUNTRACED)
		if err != nil {
			status = unix.WaitStatus(unix.SIGKILL)
		}
		if changes <- status; !status.Stopped() {
			return
		}
	}
}

func receiveResumes(pid1 *control.Conn, resumes chan<- control.Resume) {
	for {
		var resume control.Resume
		if _, err := pid1.Expect(&resume); err != nil {
			return
		}
		resumes <- resume
	}
}

func (c command) group() int {
	if group, err := unix.Getpgid(int(c)); err == nil {
		return group
	}
	return int(c) // It has just ended.
}

func (c command) resume(foreground bool) {
	if foreground {
		giveTerminal(c.group())
	} else {
		giveTerminal(unix.Getpid())
	}
	_ = unix.Kill(-c.group(), unix.SIGCONT) // It may have just ended.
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

// pollInterval is how often a command in the background is checked with stopInGroup.
const pollInterval = 200 * time.Millisecond

// stopInGroup returns TTIN if a process of the command's group is stopped, while
// the command itself would not have stopped with it. A wrapper such as
// timeout(1) ignores the signal, so only its child shows that input is wanted.
func (c command) stopInGroup() unix.Signal {
	const terminalSignals = 1<<(unix.SIGTTIN-1) | 1<<(unix.SIGTTOU-1)
	own := process.StatusOf(int(c))
	if (own.Number("SigBlk", 16)|own.Number("SigIgn", 16)|own.Number("SigCgt", 16))&terminalSignals != terminalSignals {
		return 0
	}
	group := c.group()
	for _, pid := range process.List() {
		if its, _ := unix.Getpgid(pid); pid != int(c) && its == group && strings.HasPrefix(process.StatusOf(pid).Field("State"), "T") {
			return unix.SIGTTIN
		}
	}
	return 0
}
