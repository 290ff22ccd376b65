//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/airlock/airlock/inner/internal/confine"
	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/inner/internal/supervise/pid1"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/mountinfo"
)

// runSandbox confines this process, runs commands, and returns the exit status.
func runSandbox(args []string) (int, error) {
	runtime.LockOSThread() // Before anything blocks, so that the confined thread is the main one.
	parsed, err := parseArguments(args)
	if err != nil {
		return 0, err
	}
	if parsed.control == 0 {
		return runHandWritten(parsed.binds, parsed.argv)
	}
	outer, err := control.New(parsed.control)
	if err != nil {
		return 0, err
	}
	server, err := prepareServer(outer, parsed.binds)
	if err == nil {
		return 0, server.Serve()
	}
	if outer.Fail(err) == nil { // The outer stage prints it.
		return fault.ExitRefused, nil
	}
	return 0, err
}

// prepareServer confines this process as the outer stage asks.
func prepareServer(outer *control.Conn, binds []control.Bind) (*pid1.Server, error) {
	setup, err := receiveSetup(outer)
	if err != nil {
		return nil, err
	}
	setup.Binds = append(setup.Binds, binds...)
	server, err := pid1.NewServer(outer, setup)
	if err != nil {
		return nil, err
	}
	request := confine.Request{Setup: setup, CommandFDs: server.CommandFDs(), RequireDenyList: true}
	confined, err := confine.Apply(request, &server.Syscalls)
	if err != nil {
		return nil, err
	}
	server.Ready, server.Confiner = confined.Ready, confined
	return server, nil
}

func receiveSetup(outer *control.Conn) (setup control.Setup, err error) {
	var hello control.Hello
	if _, err := outer.Expect(&hello); err != nil {
		return setup, fmt.Errorf("cannot read the outer stage's greeting: %w", err)
	}
	if err := hello.Check(); err != nil {
		return setup, err
	}
	if os.Getpid() != 1 {
		return setup, fault.New(fault.BwrapUnusable, "bubblewrap did not start the inner stage as PID 1 of a new namespace")
	}
	packet, err := outer.Receive()
	if err == nil && packet.Kind == control.KindLocate {
		if err := pid1.SendPidfd(outer); err != nil {
			return setup, err
		}
		packet, err = outer.Receive()
	}
	if err == nil {
		err = packet.Decode(&setup)
	}
	if err != nil {
		return setup, fmt.Errorf("cannot read the sandbox's description: %w", err)
	}
	return setup, nil
}

// runHandWritten runs the command of a bubblewrap line that has no outer stage.
// It gets the strictest filter, which needs no supervisor.
func runHandWritten(binds []control.Bind, argv []string) (int, error) {
	setup := control.Setup{Binds: binds, Writable: writableMounts(), UnixSockets: control.SocketsNone}
	if _, err := confine.Apply(confine.Request{Setup: setup, CommandFDs: []int{0, 1, 2}}, nil); err != nil {
		return 0, err
	}
	if os.Getpid() == 1 {
		return pid1.RunOne(argv, os.Environ())
	}
	return 0, process.Exec(argv, os.Environ())
}

// writableMounts finds what a hand-written line made writable. Without /proc
// it cannot, and then only the mounts restrict writes, not Landlock as well.
func writableMounts() (points []string) {
	table, err := mountinfo.Read()
	if err != nil {
		return []string{"/"}
	}
	for _, mount := range table {
		if !mount.ReadOnly && mountinfo.IsWritable(mount.Point) { // Else a later mount covers it.
			points = append(points, mount.Point)
		}
	}
	return points
}
