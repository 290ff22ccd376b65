//go:build linux

package terminal

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// output writes what the command prints to the real terminal.
type output struct {
	terminal *Terminal
	held     []byte // a CR whose LF may be in the next piece
}

func (o *output) Write(text []byte) (int, error) {
	o.terminal.screen.observe(text)
	rest := text
	if o.held != nil {
		rest, o.held = append(o.held, text...), nil
	}
	if o.terminal.translated.Load() { // The pseudo-terminal has done it once already.
		rest = bytes.ReplaceAll(rest, []byte("\r\n"), []byte("\n"))
		if before, ok := bytes.CutSuffix(rest, []byte("\r")); ok && o.moreWaiting() {
			rest, o.held = before, []byte("\r")
		}
	}
	for len(rest) > 0 {
		switch n, err := unix.Write(o.terminal.out, rest); err {
		case nil:
			rest = rest[n:]
		case unix.EINTR, unix.EAGAIN:
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(o.terminal.out), Events: unix.POLLOUT}}, -1)
		default:
			return len(text), nil // The terminal has hung up, which the listener passes on.
		}
	}
	return len(text), nil
}

func (o *output) moreWaiting() (more bool) {
	o.terminal.onMaster(func(fd int) error {
		more = poll(fd, unix.POLLIN)&unix.POLLIN != 0
		return nil
	})
	return more
}

// EndLine follows a line of Airlock's own on a terminal that is raw just now.
func EndLine(w io.Writer) {
	if file, ok := w.(*os.File); ok && Is(int(file.Fd())) && !translates(int(file.Fd())) {
		_, _ = file.WriteString("\r")
	}
}
