//go:build linux

package stage

import (
	"fmt"
	"os"

	"github.com/airlock/airlock/inner/internal/mounts"
	"github.com/airlock/airlock/inner/internal/pid1"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// order is what the inner stage has been asked to do.
type order struct {
	setup control.Setup
	argv  []string      // the command of a hand-written line, or else
	outer *control.Conn // the outer stage, which sends commands
	first *pid1.Request // the only one, unless the sandbox stays up
}

func receiveOrder(args []string) (*order, error) {
	o := &order{}
	parsed, err := parseArguments(args)
	if err != nil {
		return o, err
	}
	if parsed.control == 0 {
		o.setup = control.Setup{Binds: parsed.binds, Writable: writableMounts(), UnixSockets: control.SocketsNone}
		o.argv = parsed.argv
		return o, nil
	}

	if o.outer, err = control.New(parsed.control); err != nil {
		return o, err
	}
	var hello control.Hello
	if _, err := o.outer.Expect(&hello); err != nil {
		return o, fmt.Errorf("cannot read the outer stage's greeting: %w", err)
	}
	if hello.Version != control.Version {
		return o, fault.New(fault.InnerUnusable, "airlock-inner speaks protocol version %d, but airlock speaks version %d", control.Version, hello.Version).
			WithHint("install both binaries from the same release")
	}
	if os.Getpid() != 1 {
		return o, fault.New(fault.BwrapUnusable, "bubblewrap did not start the inner stage as PID 1 of a new namespace")
	}
	if _, err := o.outer.Expect(&o.setup); err != nil {
		return o, fmt.Errorf("cannot read the sandbox's description: %w", err)
	}
	o.setup.Binds = append(o.setup.Binds, parsed.binds...)
	if !o.setup.StayUp {
		// Landlock must know the command's descriptors before it is enforced.
		o.first, err = pid1.Accept(o.outer)
	}
	return o, err
}

// inherited returns the descriptors that the one command is going to have.
func (o *order) inherited() []int {
	switch {
	case o.outer == nil:
		return []int{0, 1, 2}
	case o.first != nil:
		return o.first.FDs
	default:
		return nil
	}
}

// refuse hands err to the outer stage if there is one, and else to the caller.
func (o *order) refuse(err error) (int, error) {
	if o.outer != nil && o.outer.Fail(err) == nil {
		return fault.ExitRefused, nil
	}
	return fault.ExitRefused, err
}

// writableMounts finds what a hand-written line made writable. Without /proc
// there is no telling, and the mounts are left as the only judge of writes.
func writableMounts() []string {
	table, err := mounts.Table()
	if err != nil {
		return []string{"/"}
	}
	var points []string
	for _, mount := range table {
		if mount.Writable && mounts.Writable(mount.Point) { // Else a later mount covers it.
			points = append(points, mount.Point)
		}
	}
	return points
}
