//go:build linux

package job

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/command/terminal"
	"github.com/airlock/airlock/shared/control"
)

// A headless terminal has no real one behind it. Bytes pass as they are,
// and nothing that happens on it is passed on to this process or its job.

// Size is the size of a terminal, in characters.
type Size struct{ Rows, Cols uint16 }

const ctrlD = 4

func headlessRequest(size Size) control.Terminal {
	modes := &unix.Termios{ // Those of a new pseudo-terminal, and UTF-8.
		Iflag: unix.ICRNL | unix.IXON | unix.IUTF8,
		Oflag: unix.OPOST | unix.ONLCR,
		Cflag: unix.B38400 | unix.CS8 | unix.CREAD,
		Lflag: unix.ISIG | unix.ICANON | unix.ECHO | unix.ECHOE | unix.ECHOK | unix.ECHOCTL | unix.ECHOKE | unix.IEXTEN,
	}
	for key, letter := range map[int]byte{
		unix.VINTR: 'C', unix.VQUIT: '\\', unix.VERASE: '?', unix.VKILL: 'U', unix.VEOF: 'D', unix.VSTART: 'Q',
		unix.VSTOP: 'S', unix.VSUSP: 'Z', unix.VREPRINT: 'R', unix.VDISCARD: 'O', unix.VWERASE: 'W', unix.VLNEXT: 'V',
	} {
		modes.Cc[key] = letter ^ 0x40 // With Ctrl.
	}
	modes.Cc[unix.VMIN] = 1
	return control.Terminal{Streams: []int{0, 1, 2}, Modes: terminal.Encode(modes), Rows: size.Rows, Cols: size.Cols, Foreground: true}
}

func (s *streams) attachHeadless(master int, spec Spec) {
	s.headless, s.input.from = pollable(master), spec.Stdin
	to := cmp.Or(spec.Stdout, io.Discard)
	s.copiers = append(s.copiers, startCopier(to, s.headless, s.dropUnread || descriptorOf(to) >= 0))
}

// typeInto types all of from, and then the end of input.
func typeInto(master *os.File, from io.Reader) {
	end := []byte{ctrlD}
	for buf := make([]byte, 4096); ; {
		n, err := from.Read(buf)
		if n > 0 {
			if _, err := master.Write(buf[:n]); err != nil {
				return // The command has ended.
			}
			if end = end[:1]; terminal.EndsMidLine(buf[n-1]) {
				end = append(end, ctrlD) // The first only passes the line on.
			}
		}
		if err != nil {
			_, _ = master.Write(end)
			return
		}
	}
}

// Resize changes the size of a headless terminal.
func (j *Job) Resize(size Size) error {
	raw, err := j.streams.headless.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
	}) != nil {
		return os.ErrProcessDone
	}
	return err
}
