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
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// Terminal is the caller's terminal.
type Terminal struct {
	in, out  int
	streams  []int
	piped    bool // another program may be using it too
	master   *os.File
	signals  Signals
	changes  chan os.Signal
	restored chan struct{}
	screen   screen

	mu           sync.Mutex
	wantsInput   bool          // the command has asked for input, or was assumed to
	inForeground bool          // it is in its own terminal's foreground
	saved        *unix.Termios // the caller's modes, while ours are in force
	typeAhead    []byte        // typed before they were, and not yet relayed
	size         unix.Winsize  // that the command was last given
	listener     *listener

	translated atomic.Bool  // the real terminal adds its own CR to each LF
	key        atomic.Int32 // the signal that the last keys typed stand for, if any
}

// Is reports whether fd is a terminal.
func Is(fd int) bool {
	_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	return err == nil
}

// Find returns the first terminal among the standard streams, or nil.
// A stream that has no descriptor is -1.
func Find(streams [3]int, signals Signals) *Terminal {
	t := &Terminal{out: -1, signals: signals}
	var first uint32
	for stream, fd := range streams {
		if !Is(fd) {
			t.piped = t.piped || stream == 0 || stream == 1 && isPipe(fd)
			continue
		}
		// Unlike fstat, this sees through /dev/tty.
		device, _ := unix.IoctlGetUint32(fd, unix.TIOCGDEV)
		if t.streams == nil {
			t.in, first = fd, device
		} else if device != first {
			continue
		}
		if t.out < 0 || t.out == streams[0] {
			t.out = fd
		}
		t.streams = append(t.streams, stream)
	}
	if t.streams == nil {
		return nil
	}
	t.wantsInput = !t.piped && t.foreground()
	t.inForeground = t.wantsInput
	t.translated.Store(translates(t.out))
	return t
}

// isPipe is also true of a stream with no descriptor, which is given a pipe.
func isPipe(fd int) bool {
	var st unix.Stat_t
	return unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT == unix.S_IFIFO || st.Mode&unix.S_IFMT == unix.S_IFSOCK
}

// Streams lists the standard streams that are on the terminal.
func (t *Terminal) Streams() []int { return t.streams }

// Request describes the pseudo-terminal that the command should get.
func (t *Terminal) Request() control.Terminal {
	request := control.Terminal{Streams: t.streams, Foreground: t.inForeground}
	if modes, err := unix.IoctlGetTermios(t.in, unix.TCGETS); err == nil {
		if !t.inForeground {
			// They may be a line editor's just now, and are copied again when it matters.
			modes.Lflag |= unix.ICANON | unix.ECHO
		}
		request.Modes = Encode(modes)
	}
	if size, err := unix.IoctlGetWinsize(t.in, unix.TIOCGWINSZ); err == nil {
		request.Rows, request.Cols = size.Row, size.Col
	}
	return request
}

// Attach starts relaying to master, and returns where its output belongs.
func (t *Terminal) Attach(master *os.File) io.Writer {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.master, t.changes, t.restored = master, make(chan os.Signal, 2), make(chan struct{})
	t.listen()
	go t.followChanges()
	return &output{terminal: t}
}

// StopInput leaves what is typed from now on to whoever reads next.
func (t *Terminal) StopInput() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopListening()
}

// Restore gives the terminal back as it was.
func (t *Terminal) Restore() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.release()
	close(t.restored)
}

// HungUp reports whether the terminal is gone.
func (t *Terminal) HungUp() bool { return poll(t.in, 0)&unix.POLLHUP != 0 }

func (t *Terminal) resize() {
	if size, err := unix.IoctlGetWinsize(t.in, unix.TIOCGWINSZ); err == nil && *size != t.size {
		t.size = *size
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
