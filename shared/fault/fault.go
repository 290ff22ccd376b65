// Package fault defines Airlock's refusals. Each has a stable code for
// programs, and a cause and a remedy for people.
package fault

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Error is a refusal or a failure of Airlock itself, never of the command.
type Error struct {
	Code    Code   `json:"code"`    // stable, for programs
	Message string `json:"message"` // the cause, for a person
	Hint    string `json:"hint"`    // the remedy
}

// New returns an Error whose message is formatted as by fmt.Sprintf.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// WithHint sets the remedy and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithCause sets the remedy of a system error, if there is a known one, and returns e.
func (e *Error) WithCause(err error) *Error {
	e.Hint = cmp.Or(remedyFor(err), e.Hint)
	return e
}

// Undiagnosed reports whether e has no better remedy than to run the doctor.
func (e *Error) Undiagnosed() bool { return cmp.Or(e.Hint, e.Code.remedy()) == askDoctor }

func (e *Error) Error() string { return Printable(e.Message) }

// Is makes errors.Is(err, code) true for an Error with that Code.
func (e *Error) Is(target error) bool { return target == error(e.Code) }

// From returns the Error in err's chain, or describes err as SetupFailed.
// The result always has a hint.
func From(err error) *Error {
	found := &Error{Code: SetupFailed, Message: err.Error()}
	errors.As(err, &found)
	complete := *found
	complete.Hint = cmp.Or(complete.Hint, remedyFor(err), complete.Code.remedy())
	return &complete
}

// Print writes err and its hint as two lines, and returns the exit
// status that goes with it.
func Print(w io.Writer, err error) int {
	e := From(err)
	Say(w, e.Message)
	Say(w, "hint: "+e.Hint)
	return e.Code.ExitStatus()
}

// Say writes one line for a person. The text may come from the sandbox.
func Say(w io.Writer, text string) {
	_, _ = io.WriteString(w, "airlock: "+Printable(text)+"\n") // Nowhere is left to report a failure.
}

// Unsupported is the refusal on a system that cannot run Airlock.
func Unsupported(system string) *Error {
	return New(UnsupportedPlatform, "Airlock is supported only on Linux/WSL2, not %s", system)
}

// Printable escapes whatever a terminal would act on instead of showing:
// control bytes, direction overrides and bytes that are not UTF-8.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}
