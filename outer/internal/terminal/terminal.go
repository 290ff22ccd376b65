//go:build linux

// Package terminal joins the caller's terminal to a command's pseudo-terminal.
//
// The command never has the real terminal. Its input is read only while the
// command is in its own terminal's foreground. In the background, or in a
// pipeline, the command starts in its background too; the kernel then stops it
// when it first wants input, and only then is any taken.
package terminal

import (
	"io"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// Terminal is the caller's terminal.
type Terminal struct {
	in, out int
	streams []int
	piped   bool // another program may be using it too
	master  *os.File
	changes chan os.Signal

	mu     sync.Mutex
	wanted bool          // the command has asked for input, or was assumed to
	saved  *unix.Termios // the caller's modes, while ours are in force
	input  *input

	translated atomic.Bool  // the real terminal adds its own CR to each LF
	suspendKey atomic.Int64 // when Ctrl-Z was last typed
}

// Find returns the terminal among the standard streams, or nil.
// A stream that has no descriptor is -1.
func Find(streams [3]int) *Terminal {
	t := &Terminal{out: -1}
	var device uint64
	for stream, fd := range streams {
		var st unix.Stat_t
		if unix.Fstat(fd, &st) != nil {
			t.piped = t.piped || stream < 2
			continue
		}
		if kind := st.Mode & unix.S_IFMT; stream < 2 && (kind == unix.S_IFIFO || kind == unix.S_IFSOCK) {
			t.piped = true
		}
		if _, err := unix.IoctlGetTermios(fd, unix.TCGETS); err != nil || t.streams != nil && st.Rdev != device {
			continue
		}
		if t.streams == nil {
			t.in, device = fd, st.Rdev
		}
		if t.out < 0 || t.out == streams[0] {
			t.out = fd
		}
		t.streams = append(t.streams, stream)
	}
	if t.streams == nil {
		return nil
	}
	t.piped = t.piped || t.streams[0] != 0
	t.wanted = !t.piped && t.foreground()
	t.translated.Store(translates(t.out))
	return t
}

// Request describes the pseudo-terminal that the command should get.
func (t *Terminal) Request() control.Terminal {
	request := control.Terminal{Streams: t.streams, Foreground: t.wanted}
	if modes, err := unix.IoctlGetTermios(t.in, unix.TCGETS); err == nil {
		if !t.wanted {
			// They may be a line editor's just now, and are copied again when it matters.
			modes.Lflag |= unix.ICANON | unix.ECHO
		}
		request.Modes = unsafe.String((*byte)(unsafe.Pointer(modes)), unsafe.Sizeof(*modes))
	}
	if size, err := unix.IoctlGetWinsize(t.in, unix.TIOCGWINSZ); err == nil {
		request.Rows, request.Cols = size.Row, size.Col
	}
	return request
}

// Attach starts relaying to master, and returns where its output belongs.
func (t *Terminal) Attach(master *os.File) io.Writer {
	t.master, t.changes = master, make(chan os.Signal, 2)
	t.mu.Lock()
	t.take()
	t.mu.Unlock()
	go t.followChanges()
	return &output{terminal: t}
}

func (t *Terminal) followChanges() {
	t.mu.Lock()
	if t.master != nil {
		signal.Notify(t.changes, unix.SIGWINCH, unix.SIGCONT)
	}
	t.mu.Unlock()
	for open := true; open; _, open = <-t.changes {
		t.mu.Lock()
		t.resize()
		t.take() // After a stop from outside, the shell has put its own modes back.
		t.mu.Unlock()
	}
}

// Stopped mirrors a stop of the command, and says how to continue it.
func (t *Terminal) Stopped(sig unix.Signal) *control.Resume {
	t.mu.Lock()
	defer t.mu.Unlock()
	if needsTerminal := sig == unix.SIGTTIN || sig == unix.SIGTTOU; !needsTerminal || t.saved != nil {
		t.release()
		// Only a key that was really typed stops the rest of the caller's job.
		Suspend(unix.SIGTSTP, time.Since(time.Unix(0, t.suspendKey.Load())) < time.Second)
	} else {
		if !t.foreground() {
			Suspend(sig, false)
			time.Sleep(20 * time.Millisecond) // An orphaned job is not stopped, and must not spin.
		}
		if !t.wanted && t.foreground() {
			t.wanted = true
			if modes, err := unix.IoctlGetTermios(t.in, unix.TCGETS); err == nil {
				t.onMaster(func(fd int) error { return unix.IoctlSetTermios(fd, unix.TCSETS, modes) })
			}
		}
	}
	t.resize()
	t.take()
	return &control.Resume{Foreground: t.saved != nil}
}

// StopInput leaves what is typed from now on to whoever reads next.
func (t *Terminal) StopInput() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.wanted = false
	t.input.stop()
	t.input = nil
}

// Restore gives the terminal back as it was.
func (t *Terminal) Restore() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.release()
	t.wanted, t.master = false, nil
	go func() {
		signal.Stop(t.changes)
		close(t.changes)
	}()
}

// take makes the real terminal a plain wire, if the command is to have input.
func (t *Terminal) take() {
	if !t.wanted || !t.foreground() {
		return
	}
	if t.saved == nil {
		saved, err := unix.IoctlGetTermios(t.in, unix.TCGETS)
		if err != nil {
			return
		}
		t.saved = saved
	}
	raw := *t.saved
	raw.Iflag &^= unix.IGNBRK | unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	raw.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
	if !t.piped { // Else the rest of the pipeline still needs its newlines translated.
		raw.Oflag &^= unix.OPOST
	}
	var typed []byte
	if t.input == nil {
		typed = typedAhead(t.in, t.saved)
	}
	t.setModes(&raw)
	if t.input == nil {
		t.input = startInput(t, t.master, typed, t.saved.Cc[unix.VSUSP])
	}
}

func (t *Terminal) release() {
	t.input.stop()
	if t.saved != nil && t.foreground() {
		t.setModes(t.saved)
	}
	t.input, t.saved = nil, nil
}

func (t *Terminal) setModes(modes *unix.Termios) {
	_ = unix.IoctlSetTermios(t.in, unix.TCSETS, modes) // It fails only after a hangup.
	t.translated.Store(translates(t.out))
}

func (t *Terminal) resize() {
	if size, err := unix.IoctlGetWinsize(t.in, unix.TIOCGWINSZ); err == nil {
		t.onMaster(func(fd int) error { return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size) })
	}
}

// onMaster acts on the pseudo-terminal, unless the command has ended.
func (t *Terminal) onMaster(act func(fd int) error) {
	if raw, err := t.master.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = act(int(fd)) })
	}
}

// foreground is also true of a terminal that does not control this process.
func (t *Terminal) foreground() bool {
	group, err := unix.IoctlGetUint32(t.in, unix.TIOCGPGRP)
	return err != nil || int(group) == unix.Getpgrp()
}
