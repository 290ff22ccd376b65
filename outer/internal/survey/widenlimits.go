//go:build linux

package survey

import (
	"os"
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// OnlyAtStart is the refusal of a grant that a running sandbox cannot be given.
func OnlyAtStart(format string, args ...any) *fault.Error {
	return fault.New(fault.FeatureUnavailable, "a running sandbox cannot be granted this: "+format, args...).
		WithHint("stop the sandbox, and start it with the flag")
}

// refuseNarrowing refuses a --read of what is writable: a process that has it open would go on writing.
func (s *Survey) refuseNarrowing(after *Survey, change *plan.Change, scope *Scope) error {
	reads := scope.policy.Read[len(s.Policy.Read):]
	for _, dest := range change.Paths {
		was, rule := s.Plan.At(dest), after.Plan.At(dest)
		if was.FromHost() && was.TakesWrites() && slices.ContainsFunc(reads, func(name string) bool { return rule.Origin.Name == "--read "+name }) {
			return OnlyAtStart("%s would make %s read-only, and commands may have it open for writing", rule.Origin.Name, dest).
				WithHint("commands can read it already; to protect it, start the sandbox with the flag")
		}
	}
	return nil
}

// checkSameBase refuses a grant that changes what is made before bubblewrap's mounts.
func (s *Survey) checkSameBase(after *Survey) error {
	for _, top := range s.Plan.Layers() {
		if m := after.Plan.MountAt(top.Dest); m.Dest != top.Dest || m.Layer() != m {
			return OnlyAtStart("it would take away the layer over %s", top.Dest).
				WithHint("grant the folders in it that commands need, or start the sandbox with the flag")
		}
	}
	for _, root := range after.Plan.Drafted {
		if !slices.Contains(s.Plan.Drafted, root) {
			return OnlyAtStart("the draft would have to cover %s too", root)
		}
	}
	return nil
}

// checkChange refuses what only bubblewrap, or a new layer or gate, could make.
func (s *Survey) checkChange(after *Survey, change *plan.Change) error {
	for _, dest := range change.Paths {
		switch was := s.Plan.MountAt(dest); {
		case dest == "/":
			return OnlyAtStart("it would replace the root")
		case was.Dest == dest && was.Kind == plan.Tmpfs && was.Access == plan.Write:
			return OnlyAtStart("it would cover the sandbox's own %s", dest).WithHint("grant a folder in it, or start the sandbox with the flag")
		case after.Plan.At(dest).Kind == plan.Private:
			return OnlyAtStart("%s would have to take private writes", dest)
		case (was.BehindGate() || was.Gate != plan.NoGate && was.Dest != dest) && !change.Replaces(gateOf(was).Dest):
			return OnlyAtStart("%s lies behind the git gate", dest).WithHint("grant all of %s, or start the sandbox with the flag", gateOf(was).Dest)
		}
	}
	for _, m := range change.Uncovered {
		// To unmount it parts each mount in it from those within that, with a process perhaps still there.
		if !m.IsMask() || slices.ContainsFunc(m.Children, func(child *plan.Mount) bool { return len(child.Children) > 0 }) {
			return OnlyAtStart("the mount on %s would have to go", m.Dest)
		}
	}
	for _, m := range slices.Concat(change.Trees...) {
		if m.Kind != plan.Bind && !change.CarriesOver(m) {
			return OnlyAtStart("%s would have to be built anew (%s)", m.Dest, m.Origin.Name)
		}
	}
	return nil
}

// checkReach refuses a mount behind a folder that only root's capabilities open. PID 1 could not verify it.
func checkReach(change *plan.Change) error {
	for _, m := range slices.Concat(change.Trees...) {
		point, onHost := m.HostMountPoint()
		for dir := path.Dir(point); onHost && os.Geteuid() == 0 && dir != "/" && plan.Within(dir, m.Parent.Source); dir = path.Dir(dir) {
			if entry, err := hostfs.Lstat(dir); err == nil && entry.Exists && !entry.ModeLetsIn() {
				return fault.New(fault.PolicyInvalid, "%s lies in %s, which root cannot enter in the sandbox, where it has no capabilities", m.Dest, dir).
					WithHint("run airlock as that folder's owner")
			}
		}
	}
	return nil
}

func gateOf(m *plan.Mount) *plan.Mount {
	for m.BehindGate() {
		m = m.Parent
	}
	return m
}
