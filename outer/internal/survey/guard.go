//go:build linux

package survey

import (
	"bytes"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/secrets"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

// guard narrows access to whatever name leads to, and returns that.
// The rule is built in unless it has a higher rank.
func (s *Survey) guard(name string, rule plan.Rule) hostpath.Entry {
	entry, err := hostpath.Lookup(name)
	if i := slices.IndexFunc(entry.Links, s.Writable); i >= 0 {
		s.warn("%s is a symlink: what it leads to is protected, but the link itself can be swapped", entry.Links[i])
	}
	if err == unix.EACCES {
		// A sandbox may have locked a folder so that this survey misses what is
		// in it, meaning to unlock it again. Then the folder stands in.
		if entry = lockedParent(entry.Path); !entry.Mine() || !s.Writable(entry.Path) {
			return hostpath.Entry{}
		}
		s.warn("%s cannot be entered, so all of it is protected", entry.Path)
	}
	if entry.Exists {
		rule.Source, rule.IsDir, rule.Force, rule.Rank = entry.Path, entry.IsDir(), plan.Guard, max(rule.Rank, plan.BuiltIn)
		s.add(rule)
	}
	return entry
}

func lockedParent(name string) hostpath.Entry {
	for {
		name = path.Dir(name)
		if entry, err := hostpath.Lstat(name); err == nil || name == "/" {
			return entry
		}
	}
}

// guardEvenIfAbsent is guard for a folder that the sandbox must not create either.
func (s *Survey) guardEvenIfAbsent(name string, rule plan.Rule) {
	entry := s.guard(name, rule)
	if entry.Exists || entry.Path == "" || !s.Writable(entry.Path) || slices.ContainsFunc(entry.Links, s.Hostile) {
		return
	}
	parent := hostpath.Entry{Path: entry.Path}
	for !parent.Exists && parent.Path != "/" {
		parent = lockedParent(parent.Path)
	}
	if !parent.IsDir() || unix.Access(parent.Path, unix.W_OK) != nil {
		s.warn("%s is absent and cannot be given a placeholder, so it is not guarded", entry.Path)
		return
	}
	rule.Source, rule.IsDir, rule.Force, rule.Rank = entry.Path, true, plan.Guard, plan.BuiltIn
	s.add(rule)
}

func (s *Survey) guardCredentials() error {
	for _, home := range s.homes {
		for _, store := range secrets.Stores(home, s.Host) {
			rule := plan.Rule{Access: plan.Hide, Why: plan.Why{Name: "credential store", Exposes: store.Exposes}}
			if store.Redact == nil || s.redact(store, &rule) {
				s.guard(store.Path, rule)
			}
		}
	}
	s.offerKnownHosts()
	return nil
}

// redact turns rule into one that shows the store without its secrets, if it
// can be read, and reports whether there is anything to protect.
func (s *Survey) redact(store secrets.Store, rule *plan.Rule) bool {
	entry, err := hostpath.Lookup(store.Path)
	if !entry.Exists {
		return err != nil
	}
	text, err := hostpath.ReadSmall(entry.Path)
	if err != nil {
		return true
	}
	clean := store.Redact(text)
	rule.Access, rule.Content = plan.Redact, string(clean)
	return !bytes.Equal(clean, text)
}

// offerKnownHosts lets ssh check a server once it has been given a way to log in.
func (s *Survey) offerKnownHosts() {
	if s.Home == "" || !s.online() || s.strict() {
		return
	}
	hosts, _ := hostpath.Lookup(s.Home + "/.ssh/known_hosts")
	hasKey := slices.ContainsFunc(s.grants, func(g grant) bool { return path.Dir(g.Path) == path.Dir(hosts.Path) })
	hidden := slices.ContainsFunc(s.Policy.Hide, func(name string) bool { return plan.Within(hosts.Path, name) })
	if hosts.IsRegular() && !s.Tainted(hosts) && !hidden && (hasKey || len(s.Policy.AllowSockets) > 0) {
		s.add(plan.Rule{Source: hosts.Path, Access: plan.Read, Rank: plan.BuiltIn, Why: s.profile()})
	}
}

// guardOwnFiles protects what decides how the next sandbox is built.
func (s *Survey) guardOwnFiles() error {
	own := plan.Rule{Access: plan.Read, Why: plan.Why{Name: "Airlock's own file"}}
	self, _ := os.Executable()
	for _, name := range append([]string{self, s.setting.Inner}, s.setting.Keep...) {
		if name != "" {
			s.guard(name, own)
		}
	}
	for _, source := range s.Policy.Sources {
		if source.Path == "" {
			continue
		}
		entry := s.guard(source.Path, own)
		// In a writable home it has always been guarded, below. Elsewhere it may be a plant.
		if source.Kind == policy.SourceUserFile && s.Tainted(entry) && !s.Hostile(s.Home) {
			return fault.New(fault.PolicyInvalid, "the user's policy %s lies where a sandbox can write", source.Path).
				WithHint("check it, then ask for it with --no-config --policy, or move it")
		}
	}
	if file := policy.UserFile(); file != "" && s.Home != "" && s.Hostile(s.Home) {
		s.guardEvenIfAbsent(path.Dir(file), own)
	}

	hidden := plan.Rule{Access: plan.Hide, Rank: plan.Essential, Why: plan.Why{Name: "Airlock's own state"}}
	for _, place := range state.Places() {
		s.guard(place, hidden)
	}
	// It may be yet to be made.
	hidden.Source, hidden.IsDir, hidden.Force = string(s.setting.State), true, plan.Guard
	s.add(hidden)
	return nil
}

func (s *Survey) refuseState(canonical, flag string) error {
	if plan.Within(canonical, string(s.setting.State)) {
		return fault.New(fault.PolicyInvalid, "%s: Airlock's own state cannot be granted", flag)
	}
	return nil
}
