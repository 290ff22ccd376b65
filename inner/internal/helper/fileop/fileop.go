//go:build linux

// Package fileop carries out one file command, as an ordinary process inside
// the sandbox: the mounts, Landlock and the filter bind it like any other.
//
// It resolves the path itself, one descriptor at a time, checks where that has
// led, and acts relative to the descriptors. The kernel is never given more
// than one component and never follows a link, so no swap can redirect it.
package fileop

import (
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

// request is one operation.
type request struct {
	op    filecmd.Op
	given string // the path as the caller wrote it
	start string // the folder that a relative one starts from
	zones filecmd.Map
}

// Run carries out what [filecmd.Argv] asks for, and returns the exit status.
func Run(args []string) int {
	err := run(args)
	if err == nil {
		return 0
	}
	failure := fault.From(err)
	_, _ = os.Stderr.Write(control.Encode((*control.Failure)(failure))) // The exit status still reports the failure.
	return failure.Code.ExitStatus()
}

func run(args []string) (err error) {
	if err := process.Undumpable(); err != nil {
		return err
	}
	anywhere := len(args) > 2 && args[len(args)-1] == filecmd.Anywhere
	if anywhere {
		args = args[:len(args)-1]
	}
	if len(args) != 2 && len(args) != 4 || args[1] == "" {
		return fault.New(fault.PolicyInvalid, "a file command needs a path").WithHint("the start folder is \".\"")
	}
	numbers := [2]int64{0, -1} // all of a file
	for i, text := range args[2:] {
		if numbers[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			return fault.New(fault.PolicyInvalid, "%q is not a whole number", text)
		}
	}
	r := &request{op: filecmd.Op(args[0]), given: args[1]}
	if r.zones, err = filecmd.MapFrom(os.Environ()); err != nil {
		return err
	}
	if anywhere && r.op.Reads() {
		r.zones.ReadAnywhere()
	}
	if !path.IsAbs(r.given) {
		if r.start, err = unix.Getwd(); err != nil {
			return r.failed(err)
		}
	}
	switch r.op {
	case filecmd.Read:
		return r.read(os.Stdout, numbers[0], numbers[1])
	case filecmd.Write:
		return r.write(os.Stdin)
	case filecmd.List, filecmd.Stat:
		return r.describe(os.Stdout)
	case filecmd.Walk:
		return r.listTree(os.Stdout, numbers[0], numbers[1])
	case filecmd.Remove, filecmd.RemoveAll:
		return r.remove()
	default:
		return fault.New(fault.PolicyInvalid, "there is no file operation %q", r.op)
	}
}
