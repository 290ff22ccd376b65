//go:build linux

// Neither the CPU quota nor its changes matter here, and reading them slows every start.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Command airlock-inner is the stage of Airlock that runs inside the sandbox.
// It verifies the mounts, confines itself and runs the command.
package main

import (
	"os"

	"github.com/airlock/airlock/inner/internal/fileop"
	"github.com/airlock/airlock/inner/internal/leader"
	"github.com/airlock/airlock/inner/internal/mounter"
	"github.com/airlock/airlock/inner/internal/stage"
	"github.com/airlock/airlock/inner/internal/tunnel"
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
		case handoff.HoldLinks:
			return 0, mounter.Run(args[1:])
		case handoff.LeadSession:
			return 0, leader.Run()
		case handoff.File:
			return fileop.Run(args[1:]), nil
		case handoff.Succeed:
			return 0, nil
		case handoff.ProxyConnect:
			return 0, tunnel.Run(args[1:])
		}
	}
	return stage.Run(args)
}
