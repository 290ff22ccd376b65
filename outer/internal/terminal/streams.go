//go:build linux

package terminal

import (
	"bytes"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// input copies what is typed. It waits in poll, not in read, so that it can be
// stopped without taking a byte or making a shared descriptor non-blocking.
type input struct {
	wake int
	done chan struct{}
}

func startInput(t *Terminal, master *os.File, typed []byte, suspendKey byte) *input {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil
	}
	in := &input{wake: wake, done: make(chan struct{})}
	go func() {
		defer close(in.done)
		buf := make([]byte, 4096)
		for ok := true; ok; typed, ok = in.read(t.in, buf) {
			if suspendKey != 0 && bytes.IndexByte(typed, suspendKey) >= 0 {
				t.suspendKey.Store(time.Now().UnixNano())
			}
			if _, err := master.Write(typed); err != nil {
				return
			}
		}
	}()
	return in
}

func (in *input) read(fd int, buf []byte) ([]byte, bool) {
	ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(in.wake), Events: unix.POLLIN}}
	if _, err := unix.Poll(ready, -1); err != nil || ready[1].Revents != 0 {
		return nil, err == unix.EINTR
	}
	n, err := unix.Read(fd, buf)
	return buf[:max(n, 0)], n > 0 || err == unix.EINTR || err == unix.EAGAIN
}

func (in *input) stop() {
	if in == nil {
		return
	}
	_, _ = unix.Write(in.wake, []byte{1, 0, 0, 0, 0, 0, 0, 1})
	go func() {
		<-in.done
		control.CloseFDs(in.wake)
	}()
	select {
	case <-in.done:
	case <-time.After(100 * time.Millisecond): // The command is not reading, or another program got the byte.
	}
}

// typedAhead takes the whole lines that are waiting. A Ctrl-D among them would
// turn into a NUL once the terminal is raw.
func typedAhead(fd int, modes *unix.Termios) (typed []byte) {
	buf := make([]byte, 4096)
	for modes.Lflag&unix.ICANON != 0 && len(typed) < len(buf) {
		ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if n, _ := unix.Poll(ready, 0); n != 1 || ready[0].Revents != unix.POLLIN {
			break
		}
		n, err := unix.Read(fd, buf)
		if err != nil {
			break
		}
		if typed = append(typed, buf[:n]...); n == 0 || buf[n-1] != '\n' {
			typed = append(typed, modes.Cc[unix.VEOF])
		}
	}
	return typed
}

// output writes what the command prints to the real terminal.
type output struct{ terminal *Terminal }

func (o *output) Write(text []byte) (int, error) {
	rest := text
	if o.terminal.translated.Load() { // The pseudo-terminal has done it once already.
		rest = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	for len(rest) > 0 {
		switch n, err := unix.Write(o.terminal.out, rest); err {
		case nil:
			rest = rest[n:]
		case unix.EINTR, unix.EAGAIN:
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(o.terminal.out), Events: unix.POLLOUT}}, -1)
		default:
			return len(text), nil // The terminal has hung up, and SIGHUP says so.
		}
	}
	return len(text), nil
}

func translates(fd int) bool {
	modes, err := unix.IoctlGetTermios(fd, unix.TCGETS)
	return err == nil && modes.Oflag&(unix.OPOST|unix.ONLCR) == unix.OPOST|unix.ONLCR
}

// EndLine follows a line of Airlock's own on a terminal that is raw just now.
func EndLine(w io.Writer) {
	if file, ok := w.(*os.File); ok {
		if _, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS); err == nil && !translates(int(file.Fd())) {
			_, _ = file.WriteString("\r")
		}
	}
}
