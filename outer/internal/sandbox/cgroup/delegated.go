//go:build linux

package cgroup

import (
	"os"
	"os/exec"
	"path"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/handoff"
)

// newDelegated makes a cgroup beside the caller's own. One beneath it could have
// no controller, since the caller's has processes, unless that is the root.
func newDelegated(host Host, name string) (*Group, error) {
	parent, err := cgroupOf("self")
	if err != nil {
		return nil, err
	} else if parent != root {
		parent = path.Dir(parent)
	}
	if err := unix.Access(parent+"/cgroup.procs", unix.W_OK); err != nil {
		return nil, &os.PathError{Op: "write", Path: parent, Err: err}
	}
	g := &Group{dir: path.Join(parent, name)}
	cleaner := exec.Command(host.Inner, handoff.RemoveCgroup)
	for _, folder := range []string{helpers, commands, limited, initial, "."} {
		cleaner.Args = append(cleaner.Args, path.Join(g.dir, folder))
	}
	cleaner.Dir, cleaner.Env, cleaner.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setsid: true}
	pipe, err := cleaner.StdinPipe()
	if err == nil {
		err = cleaner.Start()
	}
	if err != nil {
		return nil, err
	}
	g.remove = func() { _, _ = pipe.Close(), cleaner.Wait() }
	if err := os.Mkdir(g.dir, 0o755); err != nil {
		g.remove()
		return nil, err
	}
	return g, nil
}
