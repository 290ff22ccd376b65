//go:build linux

package sandbox

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/guard"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/state/layer"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// prepareHost makes what the mounts need, which is all that a start changes on the host.
func (s *Sandbox) prepareHost(ctx context.Context) error {
	return inOrder(ctx,
		s.prepareCaches, // First, since doing without them changes the plan.
		s.prepareLayers,
		s.prepareDraft,
		s.makeMasks,
		s.makePlaceholders,
		s.prepareGate,
		s.pinDevices,
		s.fitDescriptorLimit,
		s.pinCovered,
		s.recordGuards,
	)
}

func (s *Sandbox) prepareLayers(ctx context.Context) (err error) {
	s.layers, err = newLayers(ctx, s.survey)
	// The command may be the one that makes room, and a read-only layer needs none.
	if fault.IsDiskFull(err) && s.survey.Policy.Home != policy.HomePrivate {
		if err = s.dropCaches(ctx, err); err == nil {
			s.layers, err = newLayers(ctx, s.survey)
		}
	}
	if errors.Is(err, fault.FeatureUnavailable) {
		return layersFailed{err}
	}
	return err
}

func (s *Sandbox) makePlaceholders(context.Context) (err error) {
	s.placeholders, err = placeholder.Hold(s.spec.state.Placeholders(), s.survey.Placeholders)
	return err
}

// pinDevices refuses what has taken a node's place since the survey: it would be mounted writable.
func (s *Sandbox) pinDevices(context.Context) error {
	for _, m := range s.survey.Plan.Mounts {
		if m.Kind != plan.Device {
			continue
		}
		fd, err := s.pin(m.Source)
		if err != nil {
			return err
		} else if node, err := hostfs.Fstat(fd); err != nil || !node.IsDevice() {
			return hostfs.Replaced(m.Source)
		}
	}
	return nil
}

// pinCovered opens what the mounter's covers must show. The pins last until the inner stage has compared them.
func (s *Sandbox) pinCovered(context.Context) error {
	for _, covered := range s.spec.command.Covered {
		fd, err := s.pin(covered.Source)
		if err != nil {
			return err
		}
		pinned, err := hostfs.Fstat(fd)
		if err != nil {
			return hostfs.Unreadable(covered.Source, err)
		}
		s.covers = append(s.covers, control.Object{Dest: covered.Dest, Device: pinned.ID.Device, Inode: pinned.ID.Inode, ReadOnly: covered.ReadOnly})
	}
	return nil
}

func (s *Sandbox) recordGuards(context.Context) (err error) {
	s.guards, err = guard.NewSet(s.survey, s.spec.scope.Pins)
	return err
}

// releaseHost undoes prepareHost, as far as that got.
func (s *Sandbox) releaseHost() {
	if err := s.layers.close(); err != nil {
		s.options.notice("this run's writes in the home are not kept yet; the next run tries again: " + err.Error())
	}
	s.endDraft()
	for _, g := range slices.Backward(s.grants) {
		g.release()
	}
	s.placeholders.Release()
	placeholder.Reclaim(s.spec.state.Placeholders())
	control.CloseFDs(s.locks...)
	layer.Upkeep(s.spec.state)
}

// fileMountPoints are the host's files in writable folders that get a mount.
// If the host removes one during the start, bubblewrap creates an empty file in
// its place. Unlike for a folder, no way of naming it prevents that.
type fileMountPoints struct {
	before []hostfs.Entry
	mode   uint32 // of a file that bubblewrap creates
}

func noteFileMountPoints(p *plan.Plan, before050 bool) (fileMountPoints, error) {
	points := fileMountPoints{mode: 0o444}
	if before050 {
		points.mode = 0o666
	}
	for _, m := range p.Mounts {
		if point, onHost := m.HostMountPoint(); onHost && !m.OnDraft && m.Maker == plan.ByBubblewrap && !m.IsDir && m.Parent.Access == plan.Write {
			entry, err := hostfs.Lstat(point)
			if err != nil {
				return points, hostfs.Unreadable(point, err)
			}
			points.before = append(points.before, entry)
		}
	}
	return points, nil
}

// removeCreated removes the files that bubblewrap has created: new, empty, and with its mode.
func (p fileMountPoints) removeCreated() {
	for _, before := range p.before {
		now, err := hostfs.Lstat(before.Path)
		if err != nil || !now.Mine() || now.Mode != unix.S_IFREG|p.mode || now.ID == before.ID && now.Mode == before.Mode {
			continue
		}
		dir, err := hostfs.Open(path.Dir(before.Path), unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			continue
		}
		var st unix.Stat_t
		if name := path.Base(before.Path); unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Ino == now.ID.Inode && st.Size == 0 {
			_ = unix.Unlinkat(dir, name, 0) // Another run may have been quicker.
		}
		hostfs.Close(dir)
	}
}

// spareDescriptors is for all but the pins: streams, locks and the control connection.
const spareDescriptors = 32

// fitDescriptorLimit lets bubblewrap start under a low limit on open files.
// Between fork and exec, Go copies aside each descriptor that is passed under a
// higher number than its own. Pins that lie above all those numbers need no copy.
func (s *Sandbox) fitDescriptorLimit(context.Context) error {
	files, pins := s.spec.command.Files, s.spec.scope.Pins
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	passed := len(files) + spareDescriptors
	if uint64(2*passed) <= limit.Cur {
		return nil
	}
	for _, name := range files {
		if _, err := s.pin(name); err != nil {
			return err
		}
	}
	if needed := passed + len(pins) + spareDescriptors; uint64(needed) > limit.Cur {
		return fault.New(fault.LimitExceeded, "the sandbox's %d mounts need about %d open files, past the limit of %d", s.survey.Plan.Size(plan.ByBubblewrap), needed, limit.Max).
			WithCause(unix.EMFILE)
	}
	return os.NewSyscallError("fcntl", pins.Renumber(passed))
}
