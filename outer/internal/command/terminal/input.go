//go:build linux

package terminal

import (
	"bytes"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// pollInterval is how often to look for what no event announces: a shell's fg sends
// a running job no signal.
const pollInterval = 50 * time.Millisecond

// listener waits for what is typed. It waits in poll, not in read, so that it can
// be stopped without taking a byte or making a shared descriptor non-blocking.
type listener struct {
	*Terminal
	raw     *unix.Termios // the real terminal's modes, if it relays
	wake    int
	stopped atomic.Bool
	done    chan struct{}
}

// listen starts to relay input, or to wait until the command wants some.
func (t *Terminal) listen() {
	t.stopListening()
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return
	}
	l := &listener{Terminal: t, wake: wake, done: make(chan struct{})}
	work := l.announceInput
	if t.inForeground && t.foreground() {
		t.makeRaw()
		l.raw, _ = unix.IoctlGetTermios(t.in, unix.TCGETS)
		typed, modes := t.typeAhead, t.saved
		t.typeAhead = nil
		work = func() { l.relay(typed, modes) }
	} else if t.inForeground {
		work = l.awaitForeground
	}
	t.listener = l
	_ = t.master.SetWriteDeadline(time.Time{}) // It fails only if the command has ended.
	go func() {
		defer close(l.done)
		if work(); t.HungUp() {
			_ = t.master.Close() // The command's terminal hangs up in turn.
		}
	}()
}

func (t *Terminal) stopListening() {
	l := t.listener
	if l == nil {
		return
	}
	t.listener = nil
	l.stopped.Store(true)
	_, _ = unix.Write(l.wake, []byte{1, 0, 0, 0, 0, 0, 0, 1})
	_ = t.master.SetWriteDeadline(time.Unix(1, 0)) // The command may not be reading.
	go func() {
		<-l.done
		control.CloseFDs(l.wake)
	}()
	select {
	case <-l.done:
	case <-time.After(time.Second): // It is in read, for a byte that another program got first.
	}
}

// modesIntact reports whether the terminal is still as the relay needs it.
// A relay that is replaced for nothing could drop what it has just read.
func (l *listener) modesIntact() bool {
	modes, err := unix.IoctlGetTermios(l.in, unix.TCGETS)
	return err == nil && l.raw != nil && *modes == *l.raw && l.foreground()
}

// await waits for events on the terminal, or for at most limit unless that is
// negative. It returns false once there is nothing more to listen for.
func (l *listener) await(events int16, limit time.Duration) bool {
	ready := []unix.PollFd{{Fd: int32(l.in), Events: events}, {Fd: int32(l.wake), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(ready, int(limit.Milliseconds())); err != unix.EINTR {
			return err == nil && ready[0].Revents&^events == 0 && !l.stopped.Load()
		}
	}
}

const forever = -time.Millisecond

func (l *listener) relay(typed []byte, modes *unix.Termios) {
	for buf := make([]byte, 4096); modes != nil; {
		if len(typed) > 0 {
			l.key.Store(int32(signalKey(typed, modes)))
			if _, err := l.master.Write(typed); err != nil {
				return
			}
		}
		if !l.await(unix.POLLIN, forever) {
			return
		}
		if !l.foreground() { // It is the shell's, and reading would stop this process.
			l.awaitForeground()
			return
		}
		n, err := unix.Read(l.in, buf)
		if err != nil && err != unix.EINTR && err != unix.EAGAIN {
			return
		}
		typed = buf[:max(n, 0)]
	}
}

// signalKey returns the signal that the real terminal would have sent for typed.
func signalKey(typed []byte, modes *unix.Termios) unix.Signal {
	has := func(key int) bool { return modes.Cc[key] != 0 && bytes.IndexByte(typed, modes.Cc[key]) >= 0 }
	switch {
	case has(unix.VINTR):
		return unix.SIGINT
	case has(unix.VSUSP):
		return unix.SIGTSTP
	default:
		return 0
	}
}

// awaitForeground serves a job that was stopped from outside and then sent to
// the background, unknown to the command.
func (l *listener) awaitForeground() {
	for l.await(0, pollInterval) {
		if l.foreground() {
			select {
			case l.changes <- unix.SIGCONT:
			default:
			}
		}
	}
}

// announceInput serves a command that waits in poll before it reads, and so would never
// be stopped for input. While the real terminal has some, the command's is made
// readable too, by an end-of-file that cannot be read from the background.
func (l *listener) announceInput() {
	for l.await(unix.POLLIN, forever) && l.await(0, pollInterval) {
		// Input that has waited this long is not being read by the rest of the pipeline.
		if !l.hasUnreadInput() {
			continue
		}
		l.onMaster(func(master int) error {
			modes, err := unix.IoctlGetTermios(master, unix.TCGETS)
			if err == nil {
				_, err = unix.Write(master, []byte{modes.Cc[unix.VEOF]})
			}
			return err
		})
		for l.await(0, pollInterval) && l.hasUnreadInput() {
			continue
		}
		l.onMaster(discardInput)
	}
}

func (l *listener) hasUnreadInput() bool {
	return l.foreground() && poll(l.in, unix.POLLIN) == unix.POLLIN
}

func discardInput(master int) error {
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, unix.O_RDONLY|unix.O_NOCTTY|unix.O_CLOEXEC)
	if errno != 0 {
		return errno
	}
	defer control.CloseFDs(int(peer))
	return unix.IoctlSetInt(int(peer), unix.TCFLSH, unix.TCIFLUSH)
}
