//go:build linux

// Neither the CPU quota nor its changes matter here, and reading them slows every start.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Command airlock-inner is the stage of Airlock that runs inside the sandbox.
// It verifies the mounts, confines itself and runs the command.
//
// Its packages are grouped by trust:
//
//	confine    runs before any command, and puts the restrictions in force
//	supervise  runs as PID 1 beside hostile processes, and acts on their calls
//	helper     runs as an ordinary command, with no more rights than one
//	mounter    runs outside the sandbox, and alone holds a capability
//	cleaner    runs outside the sandbox, and removes its cgroup
//	process    starts and waits for processes, for all but the mounter
package main

import (
	"os"

	"github.com/airlock/airlock/inner/internal/cleaner"
	"github.com/airlock/airlock/inner/internal/helper/fileop"
	"github.com/airlock/airlock/inner/internal/helper/leader"
	"github.com/airlock/airlock/inner/internal/helper/tunnel"
	"github.com/airlock/airlock/inner/internal/mounter"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

func main() {
	status, err := run(os.Args[1:])
	if err != nil {
		status = fault.Print(os.Stderr, err)
	}
	os.Exit(status)
}

func run(args []string) (int, error) {
	if len(args) > 0 {
		switch args[0] {
		case handoff.HoldLinks, handoff.Mounter:
			return mounter.Run(args[1:], args[0] == handoff.Mounter)
		case handoff.LeadSession:
			return 0, leader.Run(args[1:])
		case handoff.File:
			return fileop.Run(args[1:]), nil
		case handoff.RemoveCgroup:
			cleaner.Run(args[1:])
			return 0, nil
		case handoff.Succeed:
			return 0, nil
		case handoff.ProxyConnect:
			return 0, tunnel.Run(args[1:])
		}
	}
	return runSandbox(args)
}
