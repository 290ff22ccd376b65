//go:build linux

package bwrap

import (
	"maps"
	"slices"
	"strconv"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

const (
	// firstPin leaves low numbers free: bubblewrap may have a limit of 1,024
	// descriptors, which bounds what it can open but not what it can inherit.
	firstPin = 16
	// maxArguments is bubblewrap's own limit.
	maxArguments = 9000
)

// Command is a bubblewrap command line, and what must go with it.
type Command struct {
	Args []string
	// Files gives the host path to be passed as each descriptor.
	Files map[int]string
	// Data gives the content of the others.
	Data map[int][]byte
	// Links are the host's symlinks that the mounter must hold in place first.
	Links []string
	// Protect is the mounter's share, to be made after bubblewrap's and the layers.
	Protect control.Protect
	// Covered is what its covers must show. The line has no descriptors for them, and so does not depend on them.
	Covered []Covered
	// Setup tells the inner stage what else to verify, and where writes belong.
	Setup control.Setup

	binary *Binary
	layout Layout
	size   int               // of bubblewrap's share
	links  map[string]string // by the folder that each leads to
	verify []string          // the inner stage's flags for binds that had to be by name
}

// Covered claims that Dest is the host's Source.
type Covered struct {
	Source, Dest string
	ReadOnly     bool
}

// SameLine reports whether a bubblewrap that was started for c does for other as well.
func (c *Command) SameLine(other *Command) bool {
	return slices.Equal(c.Args, other.Args) && slices.Equal(c.Links, other.Links) && maps.Equal(c.Files, other.Files) && maps.EqualFunc(c.Data, other.Data, slices.Equal)
}

// Layout is what Assemble turns into a command line.
type Layout struct {
	Plan        *plan.Plan
	HostNetwork bool
	// Source returns the host path to bind for a mount: its own, or a mask.
	Source func(*plan.Mount) string
	// Sockets are granted sockets, to be verified even where they need no mount.
	Sockets []string
	// Files gives the content of read-only files in /dev that the host does not have.
	Files map[string][]byte
	// TmpSize, unless it is zero, bounds each tmpfs that commands can write.
	TmpSize int64
	// LinkInner says that a read-only bind shows the inner binary already, so
	// that a symlink can save a mount.
	LinkInner bool
	// Listable reports whether bubblewrap can open a folder inside for reading,
	// and Enterable whether it also could before anything was mounted there.
	Listable, Enterable func(dest string) bool
}

// Assemble returns the command line that builds the layout with b.
func (b *Binary) Assemble(layout Layout) (*Command, error) {
	c := &Command{Files: map[int]string{}, Data: map[int][]byte{}, binary: b, layout: layout, size: layout.Plan.Size(plan.ByBubblewrap), links: map[string]string{}}
	c.add("--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")
	if !layout.HostNetwork {
		c.add("--unshare-net")
	}
	c.add("--cap-drop", "ALL", "--as-pid-1", "--new-session") // Not --die-with-parent: see Process.DieWithCaller.

	// The root and /dev come first, since the others may need links there.
	mounts := slices.Clone(layout.Plan.Mounts)
	if i := slices.IndexFunc(mounts, func(m *plan.Mount) bool { return m.Kind == plan.Dev }); i > 0 {
		mounts = slices.Concat(mounts[:1], mounts[i:i+1], mounts[1:i], mounts[i+1:])
	}
	for _, m := range mounts {
		if m.Maker != plan.ByBubblewrap {
			c.delegate(m)
		} else if m.Dest == handoff.InnerPath && layout.LinkInner {
			c.add("--symlink", m.Source, m.Dest)
			c.Setup.Binds = append(c.Setup.Binds, control.Bind{FD: c.pass(m.Source), Dest: m.Source, ReadOnly: true})
		} else {
			c.mount(m)
		}
	}
	for _, dest := range slices.Sorted(maps.Keys(layout.Files)) {
		fd := c.nextFD()
		c.Data[fd] = layout.Files[dest]
		c.add("--ro-bind-data", strconv.Itoa(fd), dest)
	}
	// Last, since the mounts above may have had to make their mount points in these.
	for _, m := range layout.Plan.Mounts {
		if m.NeedsRemount() || m.Kind == plan.Dev && layout.TmpSize > 0 {
			c.add("--remount-ro", c.destination(m.Dest, true, m.Parent))
			c.Setup.ReadOnly = append(c.Setup.ReadOnly, m.Dest)
		}
	}
	for _, socket := range layout.Sockets {
		c.Setup.Binds = append(c.Setup.Binds, control.Bind{FD: c.pass(socket), Dest: socket})
	}
	c.add("--", handoff.InnerPath)
	c.add(c.verify...)
	c.add(handoff.Control, strconv.Itoa(handoff.ControlFD), handoff.ApplyThenExec)
	if len(c.Args) > maxArguments {
		return nil, fault.New(fault.LimitExceeded, "the policy needs %d arguments, past bubblewrap's limit of %d", len(c.Args), maxArguments).
			WithHint("name whole folders instead of the files in them")
	}
	return c, nil
}

func (c *Command) mount(m *plan.Mount) {
	if m.TakesWrites() {
		c.Setup.Writable = append(c.Setup.Writable, m.Dest)
	}
	if m.IsLink {
		if c.Setup.Links = append(c.Setup.Links, m.Dest); !slices.Contains(c.Links, m.Source) {
			c.Links = append(c.Links, m.Source)
		}
		return
	}
	dest := c.destination(m.Dest, m.IsDir, m.Parent)
	switch m.Kind {
	case plan.Tmpfs:
		if m.OwnerOnly && !c.binary.Before050 {
			c.add("--perms", "0700")
		}
		c.addTmpfs(dest, m.IsWritableTmpfs())
	case plan.Dev:
		c.addDev(m)
	case plan.Proc:
		c.add("--proc", m.Dest)
	case plan.Symlink:
		c.add("--symlink", m.Source, dest)
	case plan.Bind:
		c.anchor(m, dest)
		c.bind(m, dest)
	case plan.Device: // No bubblewrap binds one by descriptor.
		fd := c.pass(m.Source)
		c.add("--dev-bind", hostfs.OfFD(fd), dest)
		c.Setup.Binds = append(c.Setup.Binds, control.Bind{FD: fd, Dest: m.Dest})
	case plan.Layer, plan.Private: // The mounter's.
	}
}

// anchor makes m's anchors mount points, in a view that m then covers.
// The kernel refuses to rename a mount point even when that mount is out of
// sight, while rename and link between the folders still see a single mount.
func (c *Command) anchor(m *plan.Mount, dest string) {
	if len(m.Anchors) == 0 {
		return
	}
	c.Setup.Anchors = append(c.Setup.Anchors, m.Anchors...)
	if c.layout.Plan.Delegated {
		c.Protect.Anchors = append(c.Protect.Anchors, control.Anchors{Root: m.Dest, Folders: m.Anchors})
		return
	}
	if point, ok := m.HostMountPoint(); !ok || point != m.Source || m.Parent.Access != plan.Read {
		// By name, which is safe: it ends up covered, and the anchors are verified.
		c.add("--ro-bind", m.Source, dest)
	}
	view := &plan.Mount{Rule: plan.Rule{Dest: m.Dest, Access: plan.Read}}
	for _, dir := range m.Anchors {
		c.add("--tmpfs", c.destination(dir, true, view))
	}
}

func (c *Command) bind(m *plan.Mount, dest string) {
	source, readOnly := c.layout.Source(m), m.Access != plan.Write
	flag, fd := "--bind", c.pass(source)
	if readOnly {
		flag = "--ro-bind"
	}
	if m.Gate != plan.NoGate { // This only makes a mount point. The gate has the descriptor, and is verified instead.
		c.add(flag, hostfs.OfFD(fd), dest)
		return
	}
	if c.binary.Legacy { // As Translate has it, but dest may lead through a link, and m.Dest is what to verify.
		c.add(flag, hostfs.OfFD(fd), dest)
		c.verify = append(c.verify, handoff.VerifyMount, strconv.Itoa(fd)+":"+m.Dest)
	} else {
		c.add(flag+"-fd", strconv.Itoa(fd), dest)
		fd = c.pass(source) // It closes the descriptor that it binds.
	}
	c.Setup.Binds = append(c.Setup.Binds, control.Bind{FD: fd, Dest: m.Dest, ReadOnly: readOnly})
}

func (c *Command) pass(source string) int {
	fd := c.nextFD()
	c.Files[fd] = source
	return fd
}

func (c *Command) nextFD() int { return firstPin + len(c.Files) + len(c.Data) }

func (c *Command) add(args ...string) { c.Args = append(c.Args, args...) }
