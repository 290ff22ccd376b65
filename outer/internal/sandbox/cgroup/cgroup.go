//go:build linux

// Package cgroup gives a sandbox a cgroup of its own, of version 2:
//
//	airlock-ID         a systemd scope, or a folder in a delegated cgroup
//	  init             PID 1, which no limit binds
//	  limited          memory.max and cpu.max
//	    commands       pids.max
//	    helpers        session leaders and file commands, with a pids.max of their own
package cgroup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

const root = "/sys/fs/cgroup"

// The controllers.
const (
	Memory = control.LimitMemory
	Pids   = control.LimitPids
	CPU    = "cpu"
)

// The folders of a Group.
const (
	initial  = "init"
	limited  = "limited"
	commands = "limited/commands"
	helpers  = "limited/helpers"
)

// Group is a sandbox's cgroup.
type Group struct {
	dir         string
	controllers []string
	remove      func() // nil if systemd does that
}

// Host is what New needs to find and run programs.
type Host struct {
	Trust trust.Model
	Inner string
}

// New makes a Group with those of the controllers that it can get, and moves the process into it.
// The Group lasts until that has ended and Close is called, or the caller has ended too.
func New(host Host, pid int, controllers []string) (*Group, error) {
	var fs unix.Statfs_t
	if unix.Statfs(root, &fs) != nil || fs.Type != unix.CGROUP2_SUPER_MAGIC {
		return nil, unavailable("%s is not a cgroup of version 2", root).
			WithHint("boot with systemd.unified_cgroup_hierarchy=1; under WSL, add cgroup_no_v1=all to kernelCommandLine in .wslconfig")
	}
	name := "airlock-" + strings.ToLower(rand.Text()[:12])
	g, noScope := newScope(host, name, pid)
	if errors.Is(noScope, errNoAnswer) { // It may yet move the process, out of any other cgroup.
		return nil, unavailable("systemd gives no scope: %v", noScope).WithHint("check it with `systemctl --user status`")
	} else if noScope != nil {
		var notDelegated error
		if g, notDelegated = newDelegated(host, name); notDelegated != nil {
			return nil, unavailable("systemd gives no scope (%v), and no cgroup is delegated (%v)", noScope, notDelegated).
				WithHint("run in a login session of systemd's, with dbus-user-session installed (loginctl enable-linger keeps one); or in a cgroup whose parent you can write")
		}
	}
	if err := g.build(pid, controllers); err != nil {
		return g, unavailable("%v", err).WithHint("check the owner and the limits of the cgroups above it")
	}
	return g, nil
}

// CheckUnlimited names a limit of the caller's cgroup, or of one above it, that a new Group might escape.
func CheckUnlimited() error {
	dir, err := cgroupOf("self")
	for ; err == nil && dir != root; dir = path.Dir(dir) {
		for _, file := range []string{"memory.max", "memory.high", "cpu.max"} {
			if value, err := os.ReadFile(path.Join(dir, file)); err == nil && !strings.HasPrefix(string(value), "max") {
				return unavailable("%s has a %s of its own, which only a flag takes the sandbox out of", dir, file)
			}
		}
	}
	return nil
}

func unavailable(format string, args ...any) *fault.Error {
	return fault.New(fault.FeatureUnavailable, format, args...)
}

func (g *Group) build(pid int, wanted []string) error {
	offered, err := os.ReadFile(g.dir + "/cgroup.controllers")
	for _, folder := range []string{initial, limited, commands, helpers} {
		err = cmp.Or(err, os.Mkdir(path.Join(g.dir, folder), 0o755))
	}
	// First, since a cgroup that has a process can give no controller to its children.
	err = cmp.Or(err, g.write(initial, "cgroup.procs", strconv.Itoa(pid)))
	for _, name := range wanted {
		if err != nil || !slices.Contains(strings.Fields(string(offered)), name) {
			continue
		}
		g.controllers, err = append(g.controllers, name), g.write(".", "cgroup.subtree_control", "+"+name)
		if name == Pids {
			err = cmp.Or(err, g.write(limited, "cgroup.subtree_control", "+"+name))
		}
	}
	return err
}

func (g *Group) write(folder, file, value string) error {
	f, err := os.OpenFile(path.Join(g.dir, folder, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(value)
	return cmp.Or(err, f.Close())
}

// require says how to get a controller that the Group lacks.
func (g *Group) require(controller string) error {
	if slices.Contains(g.controllers, controller) {
		return nil
	}
	parent := path.Dir(g.dir)
	missing := unavailable("the %s controller is not delegated to %s", controller, parent)
	if g.remove != nil {
		return missing.WithHint("enable it: echo +%s >%s/cgroup.subtree_control", controller, parent)
	}
	return missing.WithHint("run `sudo systemctl edit user@.service`, add Delegate=cpu memory pids under [Service], and log in again; the kernel must have it too")
}

// LimitMemory also takes swap away, into which a greedy process would go on growing.
func (g *Group) LimitMemory(bytes int64) error {
	if err := g.require(Memory); err != nil {
		return err
	}
	err := g.write(limited, "memory.swap.max", "0")
	if errors.Is(err, os.ErrNotExist) {
		var host unix.Sysinfo_t
		if err = unix.Sysinfo(&host); host.Totalswap > 0 {
			return unavailable("this kernel does not count swap by cgroup").WithHint("boot with swapaccount=1")
		}
	}
	return cmp.Or(err, g.write(limited, "memory.max", strconv.FormatInt(bytes, 10)))
}

// LimitCPUs bounds the processor time, to that of so many processors.
func (g *Group) LimitCPUs(cpus float64) error {
	const period = 100_000 // microseconds
	if err := g.require(CPU); err != nil {
		return err
	}
	return g.write(limited, "cpu.max", fmt.Sprintf("%.0f %d", cpus*period, period))
}

// LimitPids bounds the processes and threads.
func (g *Group) LimitPids(n int) error {
	if err := g.require(Pids); err != nil {
		return err
	}
	return cmp.Or(g.write(helpers, "pids.max", strconv.Itoa(control.HelperTasks)), g.write(commands, "pids.max", strconv.Itoa(n)))
}

// Open returns the descriptors that go with an order, which it completes. Even after an error they must be closed.
func (g *Group) Open(order *control.Limit) (fds []int, failure error) {
	open := func(folder, file string, flags int) {
		name := path.Join(g.dir, folder, file)
		if fd, err := unix.Open(name, flags|unix.O_CLOEXEC, 0); err != nil {
			failure = &os.PathError{Op: "open", Path: name, Err: err}
		} else {
			fds = append(fds, fd)
		}
	}
	order.Cgroup = true
	open(commands, "cgroup.procs", unix.O_WRONLY)
	open(helpers, "cgroup.procs", unix.O_WRONLY)
	for controller, folder := range map[string]string{Memory: limited, Pids: commands} {
		if slices.Contains(g.controllers, controller) {
			order.Counted = append(order.Counted, controller)
			open(folder, controller+".events", unix.O_RDONLY)
		}
	}
	return fds, failure
}

// Close removes the Group, whose processes must have ended.
func (g *Group) Close() {
	if g != nil && g.remove != nil {
		g.remove()
	}
}

// cgroupOf returns the folder of a process's cgroup.
func cgroupOf(process string) (string, error) {
	text, err := os.ReadFile("/proc/" + process + "/cgroup")
	for line := range strings.Lines(string(text)) {
		if name, found := strings.CutPrefix(line, "0::"); found && !strings.HasPrefix(name, "/..") {
			return path.Join(root, strings.TrimSuffix(name, "\n")), nil
		}
	}
	return "", cmp.Or(err, errors.New("the cgroup lies outside this cgroup namespace"))
}
