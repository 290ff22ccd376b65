//go:build linux

package survey

import (
	"errors"
	"os"
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

var ownFile = plan.Rule{Access: plan.Read, Origin: plan.Origin{Name: "Airlock's own file"}}

// guardOwnFiles protects what decides how the next sandbox is built.
func (s *surveyor) guardOwnFiles() error {
	self, err := os.Executable()
	s.look.Fail("/proc/self/exe", errors.Unwrap(err))
	for _, name := range append([]string{self, s.options.Inner}, s.options.ReadOnly...) {
		if name != "" {
			s.guard(name, ownFile)
		}
	}
	for _, source := range s.policy.Sources {
		if source.Path == "" {
			continue
		}
		if s.guard(source.Path, ownFile); source.Kind == policy.SourceUserFile && s.mayBePlanted(source.Path) {
			return fault.New(fault.PolicyInvalid, "the user's policy %s lies where a sandbox can write", source.Path).
				WithHint("check it, then ask for it with --no-config --policy, or move it")
		}
	}

	hidden := plan.Rule{Access: plan.Hide, Rank: plan.Essential, Origin: plan.Origin{Name: "Airlock's own state"}}
	for _, place := range append(state.Places(s.scope.caller), draft.Places(s.scope.caller)...) {
		// A run with other variables would take whatever it finds there for its own.
		if err := s.guardEvenIfAbsent(place, hidden); err != nil {
			return err
		}
	}
	// It may be yet to be made.
	hidden.Source, hidden.IsDir, hidden.Effect = string(s.options.State), true, plan.Guard
	s.add(hidden)
	return nil
}

// mayBePlanted judges the user's policy. The current folder counts whatever the
// workspace is, since the file itself may have named another. A writable home
// does not, since guardUserPolicy has always covered the file there.
func (s *surveyor) mayBePlanted(file string) bool {
	entry := s.look.Lookup(file)
	names := append(entry.Links, entry.Path)
	return slices.ContainsFunc(append(s.scope.Trust.Roots(), s.scope.caller.Dir), func(root string) bool {
		return root != "" && root != "/" && !s.scope.holdsHome(root) &&
			slices.ContainsFunc(names, func(name string) bool { return plan.Within(name, root) })
	})
}

// guardUserPolicy keeps a sandbox from writing the file that later runs read
// unasked, even when this run does not read it.
func (s *surveyor) guardUserPolicy() error {
	for _, file := range policy.UserFiles(s.scope.caller) {
		s.guard(file, ownFile)
		if presets := s.look.Lookup(path.Join(path.Dir(file), policy.PresetFolder)); presets.IsDir() { // They may be links into a writable folder.
			s.guard(presets.Path, ownFile)
			for _, entry := range s.look.ReadDir(presets.Path, -1) {
				s.guard(path.Join(presets.Path, entry.Name()), ownFile)
			}
		}
		if err := s.guardEvenIfAbsent(path.Dir(file), ownFile); err != nil {
			return err
		}
	}
	return nil
}

func (s *surveyor) refuseState(canonical, flag string) error {
	if slices.ContainsFunc(append(s.draftPlaces(), string(s.options.State)), func(dir string) bool { return plan.Within(canonical, dir) }) {
		return fault.New(fault.PolicyInvalid, "%s: Airlock's own state cannot be granted", flag).WithHint("take it out of the policy")
	}
	return nil
}

// draftPlaces returns the canonical folders in which drafts are, or will be.
func (s *surveyor) draftPlaces() []string {
	if s.places == nil {
		for _, place := range draft.Places(s.scope.caller) {
			if entry, err := hostfs.Lookup(place); err == nil { // guardOwnFiles judges a failure.
				s.places = append(s.places, entry.Path)
			}
		}
	}
	return slices.Clip(s.places)
}
