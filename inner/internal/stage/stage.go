//go:build linux

// Package stage is the inner stage's sequence, from verification to exec.
// An audit of the inner binary starts at Run.
package stage

import (
	"os"
	"runtime"

	"github.com/airlock/airlock/inner/internal/mounts"
	"github.com/airlock/airlock/inner/internal/pid1"
	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/denylist"
)

// Run confines this process and runs the command, or the commands that the
// outer stage sends. It returns the status to exit with.
func Run(args []string) (int, error) {
	// Landlock and the listener bind a thread, and commands must start from it.
	runtime.LockOSThread()

	order, err := receiveOrder(args)
	if err != nil {
		return order.refuse(err)
	}
	setup := &order.setup
	var walls walls
	for _, step := range []func() error{
		process.Undumpable,
		func() error { return mounts.VerifyBinds(setup.Binds) },
		func() error { return mounts.VerifyReadOnly(setup.ReadOnly...) },
		func() error { return mounts.VerifyAnchors(setup.Anchors) },
		func() error { return mounts.VerifyLinks(setup.Links) },
		func() error { return verifyDenyList(setup.KnownSockets, order.outer != nil) },
		func() error { return closeDescriptors(setup.Binds) }, // It may open a file, which would wait for the listener.
		process.Unprivileged, // With a capability, the command could undo all of the above.
		func() error { return walls.raise(setup, order.inherited()) }, // Landlock, then seccomp.
	} {
		if err := step(); err != nil {
			return order.refuse(err)
		}
	}

	switch {
	case order.outer != nil:
		return 0, pid1.Serve(order.outer, order.first, setup, walls.ready, walls.services)
	case os.Getpid() == 1:
		return pid1.RunOne(order.argv, os.Environ())
	default:
		return 0, process.Exec(order.argv, os.Environ())
	}
}

// verifyDenyList checks each socket that the handoff names, and removes the
// handoff from the environment. Only a hand-written line may have none.
func verifyDenyList(known []string, required bool) error {
	value, set := os.LookupEnv(denylist.Variable)
	if !set && required {
		return denylist.Invalid("%s is not set", denylist.Variable).WithHint("look for a wrapper round bubblewrap that clears the environment")
	} else if !set {
		return nil
	}
	paths, err := denylist.Decode(value, known)
	if err != nil {
		return err
	}
	if err := mounts.VerifyMasked(paths); err != nil {
		return err
	}
	return os.Unsetenv(denylist.Variable)
}

func closeDescriptors(binds []control.Bind) error {
	for _, bind := range binds {
		control.CloseFDs(bind.FD)
	}
	return process.SealDescriptors()
}
