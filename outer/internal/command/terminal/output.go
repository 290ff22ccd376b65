//go:build linux

package terminal

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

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

const esc = 0x1b

// privateModes are the DEC private modes that leave a shell unusable, each with
// the final byte that gives it its default, in the order in which to reset them.
var privateModes = [...]struct {
	number string
	reset  byte
}{
	{"2026", 'l'},                             // synchronized output
	{"1049", 'l'}, {"1047", 'l'}, {"47", 'l'}, // the alternate screen
	{"9", 'l'}, {"1000", 'l'}, {"1002", 'l'}, {"1003", 'l'}, // mouse reports
	{"1005", 'l'}, {"1006", 'l'}, {"1015", 'l'}, {"1016", 'l'}, // their encodings
	{"1004", 'l'}, // focus reports
	{"2004", 'l'}, // bracketed paste
	{"1", 'l'},    // application cursor keys
	{"7", 'h'},    // line wrap
	{"25", 'h'},   // the cursor
}

// screen follows the modes that the command's output sets. Only those are
// reset: leaving an alternate screen that was never entered moves the cursor.
type screen struct {
	sequence  []byte // an unfinished escape sequence
	changed   [len(privateModes)]bool
	keypad    bool // in application mode
	otherKeys bool // xterm's modifyOtherKeys
	keyboards int  // pushes on the stack of kitty's keyboard protocol
}

func (s *screen) observe(text []byte) {
	const maxSequence = 64
	for len(text) > 0 {
		if len(s.sequence) == 0 {
			next := bytes.IndexByte(text, esc)
			if next < 0 {
				return
			}
			text = text[next:]
		}
		b := text[0]
		if text = text[1:]; b == esc {
			s.sequence = s.sequence[:0]
		}
		s.sequence = append(s.sequence, b)
		switch n := len(s.sequence); {
		case n == 2 && (b == '=' || b == '>'):
			s.keypad = b == '='
		case n > 2 && b >= '@':
			s.control(s.sequence[2:n-1], b)
		case n == 1, n == 2 && b == '[', n > 2 && n < maxSequence:
			continue
		}
		s.sequence = s.sequence[:0]
	}
}

// control takes in a control sequence: CSI, its parameters, and its final byte.
func (s *screen) control(parameters []byte, final byte) {
	if len(parameters) == 0 || parameters[0] < '<' {
		return
	}
	switch kind, numbers := parameters[0], strings.Split(string(parameters[1:]), ";"); {
	case kind == '?' && (final == 'h' || final == 'l'):
		for i, mode := range privateModes {
			if slices.Contains(numbers, mode.number) {
				s.changed[i] = final != mode.reset
			}
		}
	case kind == '>' && final == 'm' && numbers[0] == "4":
		s.otherKeys = len(numbers) > 1 && numbers[1] != "0" && numbers[1] != ""
	case kind == '>' && final == 'u':
		s.keyboards++
	case kind == '<' && final == 'u':
		count, _ := strconv.Atoi(numbers[0]) // It defaults to 1.
		s.keyboards = max(0, s.keyboards-max(1, count))
	}
}

// reset returns what undoes the modes that are still set.
func (s *screen) reset() (text string) {
	if s.keyboards > 0 { // First, since each screen has a stack of its own.
		text += "\x1b[<" + strconv.Itoa(s.keyboards) + "u"
	}
	for i, mode := range privateModes {
		if s.changed[i] {
			text += "\x1b[?" + mode.number + string(mode.reset)
		}
	}
	if s.keypad {
		text += "\x1b>"
	}
	if s.otherKeys {
		text += "\x1b[>4m"
	}
	if text != "" {
		text += "\x1b[m" // Colours too.
	}
	return text
}

// ResetScreen undoes the modes that the command's output has left set.
// All of that output must have been written.
func (t *Terminal) ResetScreen() {
	_, _ = (&output{terminal: t}).Write([]byte(t.screen.reset())) // It never fails.
}
