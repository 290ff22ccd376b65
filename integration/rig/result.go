//go:build linux

package rig

import (
	"fmt"
	"strings"
	"testing"
)

// Result is how a program ended. Its checks return it, so that they chain.
type Result struct {
	t              testing.TB
	args           []string
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return fmt.Sprintf("%.2000q\nexit %d\nstdout: %.4000s\nstderr: %.4000s", r.args, r.Code, r.Stdout, r.Stderr)
}

// OK checks that the status is 0.
func (r Result) OK() Result {
	r.t.Helper()
	return r.Exits(0)
}

// Exits checks the status.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit %d:\n%v", code, r)
	}
	return r
}

// Prints checks the whole of standard output.
func (r Result) Prints(want string) Result {
	r.t.Helper()
	if r.Stdout != want {
		r.t.Fatalf("want stdout %q:\n%v", want, r)
	}
	return r
}

// Shows checks that standard output has each part.
func (r Result) Shows(parts ...string) Result {
	r.t.Helper()
	return r.has("stdout", r.Stdout, parts)
}

// Says checks that standard error has each part.
func (r Result) Says(parts ...string) Result {
	r.t.Helper()
	return r.has("stderr", r.Stderr, parts)
}

// Quiet checks that standard error is empty.
func (r Result) Quiet() Result {
	r.t.Helper()
	if r.Stderr != "" {
		r.t.Fatalf("want nothing on stderr:\n%v", r)
	}
	return r
}

// Refused checks for exit 125, no output from a command, and a cause with each part and a hint.
func (r Result) Refused(parts ...string) Result {
	r.t.Helper()
	return r.Exits(125).Prints("").Says("airlock: ", "\nairlock: hint: ").Says(parts...)
}

func (r Result) has(stream, text string, parts []string) Result {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Fatalf("want %q on %s:\n%v", part, stream, r)
		}
	}
	return r
}
