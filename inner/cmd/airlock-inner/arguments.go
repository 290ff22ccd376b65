//go:build linux

package main

import (
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// arguments is the inner stage's command line.
type arguments struct {
	binds   []control.Bind
	control int // zero under a hand-written bubblewrap line
	argv    []string
}

func parseArguments(args []string) (arguments, error) {
	var parsed arguments
	apply := false
	used := map[int]bool{}
	for len(args) > 0 && parsed.argv == nil {
		flag := args[0]
		args = args[1:]
		var err error
		switch flag {
		case "--":
			parsed.argv = args
		case handoff.ApplyThenExec:
			apply = true
		case handoff.VerifyMount, handoff.Control:
			if len(args) == 0 {
				return parsed, handoff.InvalidMount("%s needs a value", flag)
			}
			if flag == handoff.Control {
				parsed.control, err = inheritedFD(args[0], used)
			} else {
				err = parsed.addBind(args[0], used)
			}
			args = args[1:]
		default:
			err = usage("unknown argument " + flag)
		}
		if err != nil {
			return parsed, err
		}
	}
	switch {
	case !apply:
		return parsed, usage(handoff.ApplyThenExec + " is missing")
	case (len(parsed.argv) == 0) == (parsed.control == 0):
		return parsed, usage("expected one command, after --")
	}
	return parsed, nil
}

func (a *arguments) addBind(value string, used map[int]bool) error {
	number, dest, ok := strings.Cut(value, ":")
	if !ok {
		return handoff.InvalidMount("%q is not FD:DEST", value)
	}
	if !path.IsAbs(dest) {
		return handoff.InvalidMount("the destination %q is not absolute", dest)
	}
	fd, err := inheritedFD(number, used)
	// Given "link/" or "link/.", lstat would follow the link.
	for trimmed := ""; trimmed != dest && len(dest) > 1; {
		trimmed = dest
		dest = "/" + strings.TrimSuffix(strings.TrimSuffix(dest[1:], "/."), "/")
	}
	a.binds = append(a.binds, control.Bind{FD: fd, Dest: dest})
	return err
}

func inheritedFD(number string, used map[int]bool) (int, error) {
	fd, err := handoff.ParseFD(number, used)
	if err != nil {
		return 0, err
	}
	// What is close-on-exec was not inherited: the Go runtime opened it.
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
		return 0, handoff.InvalidMount("descriptor %d is not open", fd)
	}
	return fd, nil
}

func usage(cause string) error {
	return fault.New(fault.PolicyInvalid, "airlock-inner: %s", cause).
		WithHint("usage: airlock-inner [%s FD:DEST]... %s -- CMD...", handoff.VerifyMount, handoff.ApplyThenExec)
}
