//go:build linux

package survey

import (
	"io/fs"
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/outer/internal/trust"
)

func (s *surveyor) guardCredentials() error {
	listed := folderCache{}
	s.out.Stores.listed = listed
	for _, home := range s.scope.homes {
		stores := credentials.Stores(home, s.scope.caller.Env)
		s.out.Stores.Unmasked = slices.Grow(s.out.Stores.Unmasked, len(stores))
		for _, store := range stores {
			store = s.forAgent(store)
			folder, name := listed.nearest(home, store)
			switch {
			case store.Kind == credentials.History && s.folderIsWritable(store):
			case store.IsPattern():
				s.guardMatches(store, folder, name)
			case folder.lacks(name):
				s.watchStore(UnmaskedStore{Store: store, folder: folder, name: name})
			case store.HoldsCheckout(s.scope.workspace):
				s.guardAroundWorkspace(store)
			default:
				s.guardStore(store)
			}
		}
	}
	return nil
}

// folderIsWritable reports whether the caller made the folder of a store writable, as
// with --write ~/.codex for an agent that runs inside.
func (s *surveyor) folderIsWritable(store credentials.Store) bool {
	if len(s.policy.Write) == 0 {
		return false
	}
	dir := s.look.Lookup(path.Dir(store.Path)).Path
	return slices.Contains(s.scope.canonical.Write, dir) && !s.scope.holdsHome(dir)
}

// guardMatches guards what a pattern matches now, and watches for later matches.
func (s *surveyor) guardMatches(pattern credentials.Store, folder *listedFolder, name string) {
	s.watchStore(UnmaskedStore{Store: pattern, folder: folder, name: name})
	if folder.err != nil {
		s.out.Stores.found = append(s.out.Stores.found, pattern)
		// Where the folder cannot even be entered, this protects all of it.
		if s.guard(pattern.Path, storeRule(pattern)).Path == path.Join(folder.canonical, name) {
			s.look.Fail(folder.canonical, folder.err)
		}
	}
	for _, store := range folder.matches(pattern) {
		s.guardStore(store)
	}
}

// guardAroundWorkspace guards a store entry by entry, except the one that holds
// the workspace, whose repository may begin anywhere in there.
func (s *surveyor) guardAroundWorkspace(store credentials.Store) {
	dir := s.look.Lookup(store.Path).Path
	for _, child := range s.look.ReadDir(dir, -1) {
		if store.Path = path.Join(dir, child.Name()); !plan.Within(s.scope.workspace, store.Path) {
			s.guardStore(store)
		}
	}
}

func storeRule(store credentials.Store) plan.Rule {
	return plan.Rule{Access: plan.Hide, Origin: plan.Origin{Name: "credential store", Exposes: store.Exposes}}
}

func (s *surveyor) guardStore(store credentials.Store) {
	s.out.Stores.found = append(s.out.Stores.found, store)
	entry, masked := s.maskStore(store)
	switch {
	case !masked && entry.Path != "":
		s.watchStore(UnmaskedStore{Store: store, name: entry.Path})
	case masked && store.Kind != credentials.Credentials:
		s.watchStore(UnmaskedStore{Store: store, name: entry.Path, masked: entry.ID})
	case masked && store.Public != nil && entry.IsDir() && !s.scope.granted(entry.Path):
		s.guardLinkTargets(store, entry.Path, 1)
	}
}

func (s *surveyor) watchStore(store UnmaskedStore) {
	s.out.Stores.Unmasked = append(s.out.Stores.Unmasked, store)
}

// maskStore hides or redacts a store, if there is anything in it to protect.
func (s *surveyor) maskStore(store credentials.Store) (_ hostfs.Entry, masked bool) {
	if store.Redact == nil {
		entry := s.guard(store.Path, storeRule(store))
		return entry, entry.Exists
	}
	entry, err := hostfs.Lookup(store.Path)
	if err == nil && !entry.Exists {
		return entry, false
	}
	rule, masked := redactedRule(store, entry)
	if masked = masked || err != nil; masked {
		if s.copyCouldLeak(entry, rule.Content) {
			rule = storeRule(store)
		}
		// In a writable folder the mount also keeps the settings from being changed, and stays watched.
		rule.Unwatched = store.Kind != credentials.Credentials
		s.guard(store.Path, rule)
	}
	return entry, masked
}

// redactedRule returns a rule that shows a settings file without its secrets, or
// hides it if it cannot be read. needed is false if it holds none.
func redactedRule(store credentials.Store, file hostfs.Entry) (rule plan.Rule, needed bool) {
	rule = storeRule(store)
	text, err := hostfs.ReadSmall(file.Path)
	if err != nil {
		return rule, true
	}
	rule.Access, rule.Content = plan.Redact, string(store.Redact(text))
	return rule, rule.Content != string(text)
}

// copyCouldLeak reports whether a redacted copy might show more than the file
// would without it. A sandbox can point a symlink among the user's dotfiles at
// another tool's settings, whose secrets this format does not know, or at a file
// that root reads here and cannot inside.
func (s *surveyor) copyCouldLeak(file hostfs.Entry, content string) bool {
	return !file.Mine() && s.scope.Trust.FirstLink(trust.Suspect, file.Links) != "" || slices.ContainsFunc(s.rules, func(r plan.Rule) bool {
		return r.Access == plan.Redact && r.Effect == plan.Guard && r.Content != content && s.look.Lstat(r.Source).ID == file.ID
	})
}

// guardLinkTargets hides what the symlinks in a store lead to, such as a key
// that is kept among the user's dotfiles. It goes depth folders down.
func (s *surveyor) guardLinkTargets(store credentials.Store, dir string, depth int) {
	for _, child := range s.look.ReadDir(dir, -1) {
		name := path.Join(dir, child.Name())
		switch {
		case store.IsPublic(child.Name()):
		case child.IsDir() && depth > 0:
			s.guardLinkTargets(store, name, depth-1)
		case child.Type() == fs.ModeSymlink:
			// A socket is an agent's, which --allow-socket must be able to reach.
			target := s.look.Lookup(name)
			if target.IsRegular() || target.IsDir() && !s.scope.holdsHome(target.Path) && !plan.Within(s.scope.workspace, target.Path) {
				s.guard(target.Path, storeRule(store))
			}
		}
	}
}
