//go:build linux

package terminal

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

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
