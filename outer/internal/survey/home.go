//go:build linux

package survey

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state/layer"
	"github.com/airlock/airlock/outer/internal/state/toolcache"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// CachePath is where a workspace's tool caches are inside, if there are no layers.
const CachePath = "/dev/.airlock-cache"

// isUnfit is true of the filesystems that cannot hold an overlay's upper folder.
func isUnfit(filesystem string) bool {
	return slices.Contains([]string{"overlay", "nfs", "nfs4", "cifs", "smb3", "9p", "ecryptfs"}, filesystem) || strings.HasPrefix(filesystem, "fuse")
}

// addHome shows the home and the tools' folders through layers, and adds the tool
// caches that stand in where it cannot. It builds on what the plan shows, and so comes last.
func (s *surveyor) addHome() error {
	if s.strict() || s.options.NoCaches {
		return nil
	}
	mode, known := s.homeMode(), len(s.rules)
	noLayers := s.checkLayers()
	noHome := noLayers
	if noLayers == nil {
		noHome = s.addHomeLayer()
	}
	if noHome != nil && mode == policy.HomePrivate {
		return fault.New(fault.FeatureUnavailable, "--home private needs a layer over the home, and %v", noHome).
			WithHint("grant the folders that the command writes to with --write")
	} else if noHome != nil {
		s.out.NoLayers = noHome.Error()
	}
	complete := noHome == nil
	if noLayers == nil && mode != policy.HomeReadOnly {
		for _, folder := range s.privateFolders() {
			if err := s.addPrivateFolder(folder, s.rules[known:]); err != nil && noHome == nil {
				s.warn("%s is read-only, since %v", folder.Dest, err)
				complete = false
			}
		}
	}
	if mode == policy.HomeCaches {
		s.protectNeighbours(s.rules[known:])
	}
	if len(s.rules) > known {
		s.out.Layers = &Layers{survey: s, Store: s.layerStore()}
	}
	if !complete && mode != policy.HomeReadOnly {
		s.addCaches()
	}
	return s.buildPlan()
}

func (s *surveyor) homeMode() policy.HomeMode {
	if s.options.NoCaches {
		return policy.HomeReadOnly
	}
	return cmp.Or(s.policy.Home, policy.HomeCaches)
}

// workspaceKey names what is private to the workspace. Neither a later folder
// of the same name nor a read-only run shares it.
func (s *surveyor) workspaceKey() (hostfs.Entry, string) {
	workspace := s.look.Lstat(s.scope.workspace)
	return workspace, fmt.Sprintln(workspace.ID.Inode, workspace.ID.Birth, s.scope.Trust.Writable(s.scope.workspace), s.scope.workspace)
}

// layerStore is one for each mode, so that a run never sees a write that it could not have made.
func (s *surveyor) layerStore() *layer.Store {
	if s.homeMode() == policy.HomeReadOnly {
		return nil
	}
	workspace, key := s.workspaceKey()
	return &layer.Store{Dir: s.options.State.Layer(key + string(s.homeMode())), Workspace: workspace}
}

func (s *surveyor) addCaches() {
	_, key := s.workspaceKey()
	s.out.Cache = &toolcache.Cache{Dir: s.options.State.Cache(key), Inside: CachePath, Home: s.scope.home, Host: s.scope.caller.Env}
	for _, rule := range s.rules {
		if rule.Access == plan.Hide {
			s.out.Cache.Hidden = append(s.out.Cache.Hidden, rule.Source)
		}
	}
	s.add(plan.Rule{Source: s.out.Cache.Dir, Dest: CachePath, IsDir: true, Rank: plan.Exception})
}

// checkLayers says why there can be no layer at all.
func (s *surveyor) checkLayers() error {
	switch stateType := mountAt(s.mounts, string(s.options.State)).Type; {
	case s.options.NoLayers != "":
		return errors.New(s.options.NoLayers)
	case s.policy.UnixSockets == policy.SocketsAny:
		return errors.New("--unix-sockets any asks for the host's sockets, which cannot be reached through a layer")
	case s.scope.home == "" || !s.look.Lstat(s.scope.home).IsDir():
		return errors.New("there is no home folder")
	case s.scope.Trust.Writable(s.scope.home):
		return errors.New("the home folder itself is writable")
	case s.homeMode() != policy.HomeReadOnly && isUnfit(stateType):
		return fmt.Errorf("%s is on %s, which cannot keep a layer's writes; XDG_CACHE_HOME moves it", s.options.State, stateType)
	default:
		return nil
	}
}

func (s *surveyor) addHomeLayer() error {
	home, kind := s.scope.home, plan.Layer
	if err := s.checkTop(home); err != nil {
		return err
	}
	if s.homeMode() == policy.HomePrivate && !s.scope.granted(home) {
		kind = plan.Private
	}
	s.add(s.layerRule(kind, home))
	return nil
}

// addPrivateFolder adds a folder's rule, and a layer for it unless it lies on one of those so far.
func (s *surveyor) addPrivateFolder(folder plan.Rule, layers []plan.Rule) error {
	above := func(r plan.Rule) bool { return plan.Within(folder.Dest, r.Dest) }
	if !folder.Empty && slices.ContainsFunc(layers, func(r plan.Rule) bool { return r.Kind == plan.Private && above(r) }) {
		return nil
	}
	entry := s.look.Lstat(folder.Dest)
	if entry.Exists && int(entry.Group) != os.Getegid() {
		return errors.New("its group is not your primary one, and an overlay cannot copy such files")
	}
	if !slices.ContainsFunc(layers, above) {
		top := folder.Dest
		if folder.Empty || !entry.Exists { // Only a mask can make its mount point.
			top = nearestParent(top).Path
		}
		if err := s.checkTop(top); err != nil {
			return err
		}
		if top != folder.Dest {
			s.add(s.layerRule(plan.Layer, top))
		}
	}
	s.add(folder)
	return nil
}

// protectNeighbours keeps the folder above the workspace read-only where that is within
// a tool's, as an agent's worktrees are. A write to another must not seem to succeed.
func (s *surveyor) protectNeighbours(layers []plan.Rule) {
	dir := path.Dir(s.scope.workspace)
	holds := func(r plan.Rule) bool { return r.Kind == plan.Private && plan.Within(dir, r.Dest) }
	if slices.ContainsFunc(layers, holds) && !slices.ContainsFunc(layers, func(r plan.Rule) bool { return r.Dest == dir }) && s.leftToProfile(dir, false) {
		s.add(s.layerRule(plan.Layer, dir))
	}
}

func (s *surveyor) layerRule(kind plan.Kind, dir string) plan.Rule {
	why := s.profile()
	if kind == plan.Private {
		why.Name = "--home " + string(s.homeMode())
	}
	return plan.Rule{Kind: kind, Source: dir, Dest: dir, Access: plan.Read, IsDir: true, Rank: plan.Exception, Origin: why}
}

// checkTop says why a folder cannot be the top of a layer.
func (s *surveyor) checkTop(dir string) error {
	if shown := s.out.Plan.At(dir); !shown.Shows(dir) || shown.Access != plan.Read {
		return fmt.Errorf("the sandbox does not show the host's %s (%s)", dir, shown.Origin.Name)
	}
	if entry := s.look.Lstat(dir); !entry.Mine() || !entry.ModeLetsIn() {
		return fmt.Errorf("%s is not a folder of your own", dir)
	}
	for _, m := range s.mounts {
		if m.Point != dir && plan.Within(m.Point, dir) {
			return fmt.Errorf("%s is a mount point, and an overlay of %s can have none below it", m.Point, dir)
		}
	}
	return nil
}

// privateFolders returns a rule, parents first, for each tool's folder that
// the user could write on the host, and about which the policy says nothing else.
func (s *surveyor) privateFolders() (rules []plan.Rule) {
	for _, folder := range s.toolFolders() {
		entry, err := hostfs.Lookup(folder.path)
		if err != nil || folder.ifPresent && !entry.Exists || s.inProject(entry) {
			continue // A folder that is left out is only read-only.
		}
		nearest := entry
		if !entry.Exists {
			nearest = nearestParent(entry.Path)
		}
		if nearest.IsDir() && nearest.Mine() && s.leftToProfile(entry.Path, folder.empty) {
			rule := s.layerRule(plan.Private, entry.Path)
			rule.Empty = folder.empty
			rules = append(rules, rule)
		}
	}
	slices.SortStableFunc(rules, func(a, b plan.Rule) int { return strings.Compare(a.Dest, b.Dest) })
	return slices.CompactFunc(rules, func(a, b plan.Rule) bool { return a.Dest == b.Dest })
}

// inProject reports whether a folder, or a symlink on the way to it, is in the workspace or a writable grant.
func (s *surveyor) inProject(folder hostfs.Entry) bool {
	if s.scope.holdsHome(s.scope.workspace) {
		return s.scope.Trust.Reaches(trust.Writable, folder)
	}
	return s.scope.Trust.Reaches(trust.Granted, folder)
}

// leftToProfile reports whether a folder is read-only for no better reason than
// that all of the host is. A store may also be hidden for being one.
func (s *surveyor) leftToProfile(dir string, isStore bool) bool {
	rule, mount := s.out.Plan.At(dir), s.out.Plan.MountAt(dir)
	if isStore && mount.Dest == dir && mount.Access == plan.Hide && mount.Rank == plan.BuiltIn && len(mount.Children) == 0 {
		mount = mount.Parent
	} else if rule.Access != plan.Read {
		return false
	}
	hidden := slices.ContainsFunc(s.scope.canonical.Hide, func(name string) bool { return plan.Within(dir, name) }) // Perhaps absent.
	return rule.Shows(dir) && mount.Parent == nil && mount.Access == plan.Read && !hidden && !s.scope.granted(dir) && !s.scope.holdsHome(dir)
}
