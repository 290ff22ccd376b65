//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

func allowCommand(in *invocation) error {
	sandbox, err := outer.Attach(in.operands[0])
	p, policyErr := in.flagsAlone()
	if err = cmp.Or(err, policyErr); err != nil {
		return err
	}
	hasPaths := len(p.Write)+len(p.Read) > 0
	hasNetwork := len(p.AllowHosts)+len(p.DenyHosts)+len(p.Publish)+len(p.HostPorts)+len(p.AllowRegistries) > 0
	if !hasPaths && !hasNetwork {
		return in.usage("there is nothing to allow")
	}
	if hasPaths { // First, since it has more reasons to be refused.
		if err := sandbox.Grant(outer.Paths{Write: p.Write, Read: p.Read}); err != nil {
			return err
		} else if notice := sandbox.Notice(); notice != "" {
			fault.Say(os.Stderr, notice)
		}
	}
	if !hasNetwork {
		return nil
	}
	err = sandbox.Allow(outer.Network{AllowHosts: p.AllowHosts, DenyHosts: p.DenyHosts, Publish: p.Publish, HostPorts: p.HostPorts, AllowRegistries: p.AllowRegistries})
	if err != nil && hasPaths {
		fault.Say(os.Stderr, "the paths are granted, but not the rest")
	}
	return err
}

func stopCommand(in *invocation) error {
	sandbox, err := outer.Attach(in.operands[0])
	if err != nil {
		return err
	}
	defer sayWarnings(sandbox)
	return sandbox.Stop()
}

func sayWarnings(ended *outer.Sandbox) {
	for _, warning := range ended.Warnings() {
		fault.Say(os.Stderr, "warning: "+warning)
	}
}

func listCommand(in *invocation) error {
	listings, err := outer.List()
	if err != nil {
		return err
	}
	if in.enabled("json") {
		return printJSON(listings)
	}
	var table string
	for _, l := range listings {
		table += fmt.Sprintf("%s\t%s\t%s\n", fault.Printable(l.Name), l.State, fault.Printable(l.Workspace))
	}
	return printColumns(table)
}

func printJSON(value any) error {
	var text, escaped strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range text.String() { // JSON lets through some that a terminal acts on.
		if r < 0x7f || r > 0xffff || strconv.IsGraphic(r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	_, err := os.Stdout.WriteString(escaped.String())
	return err
}

// keepCommandName is the process that `airlock start` leaves behind. Until the
// sandbox is up it has the caller's descriptors, but for a pipe as its stdout.
const keepCommandName = "keep-sandbox"

func startCommand(in *invocation) (int, error) {
	if err := in.parseExactly(1); err != nil {
		return 0, err
	}
	// This checks the name. With an empty one, nothing could reach or stop the sandbox.
	if _, err := outer.Attach(in.operands[0]); err != nil {
		return 0, err
	}
	if in.enabled("foreground") {
		return 0, in.serve(func() error { return nil })
	}

	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	ready, readyEnd, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	server, err := os.StartProcess(self, append([]string{os.Args[0], keepCommandName}, in.args...), &os.ProcAttr{
		Files: []*os.File{os.Stdin, readyEnd, os.Stderr},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err = errors.Join(err, readyEnd.Close()); err != nil {
		return 0, err
	}
	if n, _ := ready.Read(make([]byte, 1)); n == 1 {
		return 0, nil
	}
	if ended, err := server.Wait(); err != nil || ended.ExitCode() != fault.ExitRefused {
		return 0, fmt.Errorf("the process that serves the sandbox ended early: %v", ended)
	}
	return fault.ExitRefused, nil // It has said why.
}

func keepCommand(in *invocation) error { return in.serve(detach) }

// serve starts the sandbox, calls started, and stays until the sandbox ends.
func (in *invocation) serve(started func() error) error {
	ctx, release := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer release()
	p, err := in.policy()
	if err != nil {
		return err
	}
	sandbox, err := outer.Start(ctx, in.operands[0], p)
	if err != nil {
		return err
	}
	if notice := sandbox.Notice(); notice != "" {
		fault.Say(os.Stderr, notice)
	}
	if err := started(); err != nil {
		return errors.Join(err, sandbox.Stop())
	}
	defer context.AfterFunc(ctx, func() { _ = sandbox.Stop() })() // Wait reports how it ended.
	defer sayWarnings(sandbox)
	return sandbox.Wait()
}

// detach closes all that the caller could be waiting on, and tells it so.
func detach() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = null.Close() }()
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 && isInherited(fd) {
			_ = unix.Close(fd) // It was never used.
		}
	}
	err = errors.Join(os.Chdir("/"), unix.Dup3(int(null.Fd()), 0, 0), unix.Dup3(int(null.Fd()), 2, 0))
	if err == nil {
		_, err = unix.Write(1, []byte{'\n'})
	}
	return errors.Join(err, unix.Dup3(int(null.Fd()), 1, 0))
}
