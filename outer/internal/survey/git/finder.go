//go:build linux

package git

import (
	"io/fs"
	"slices"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/fault"
)

// Input is a path whose content, or whose coming into being, can decide what
// code git runs. It may be absent, and may lead through symlinks.
type Input struct {
	Kind Kind
	Path string
	// Setting says what names it, if a setting does.
	Setting string
}

// Kind says what git takes an Input for.
type Kind int

// The kinds.
const (
	Pointer         Kind = iota // a .git that is no git folder itself
	GitFolder                   // what a pointer names and that is no repository now
	Data                        // what a symlink keeps outside its git folder
	File                        // a config file, or a single hook
	HookFolder                  // or a template that hooks are copied from
	Submodule                   // a folder in which git would enter a repository, if there were one
	Remote                      // where git would push to, if a repository were there
	Program                     // what a setting makes git run
	PossibleProgram             // the same, as far as a command line can be read; or what only an alias runs
)

// Controls are the files in a git folder that decide what git runs or reads.
func Controls() []string {
	return []string{"config", "config.worktree", "commondir", "gitdir", "objects/info/alternates"}
}

// Finder follows repositories as git does, and collects their inputs. Where git
// would choose, as between two values or by an include's condition, it takes
// every branch: a command may be able to sway the choice.
type Finder struct {
	Look *hostfs.Reader
	// Env and Homes lead to the user's config. Without them, only a repository's own counts.
	Env   environ.List
	Homes []string
	// HomeOf resolves ~user.
	HomeOf func(user string) string
	Memo   Memo
	// Writable reports whether a sandbox can write a canonical path.
	Writable func(string) bool
	// Granted reports whether the caller has given a common folder away, hooks and all.
	Granted func(string) bool
	// MayLeave, if set, reports whether a worktree that a command has made is not to be entered.
	// namesCode says that the settings name hooks, a program or a remote by a path that starts there.
	MayLeave func(top string, namesCode bool) bool

	Repos  []Repo // in the order in which they were entered
	Inputs []Input
	// CheckedOut are the folders of the submodules among the Repos.
	CheckedOut []string
	// Supers has, for each submodule that is not, the common folder of its repository, or "" if two name it.
	Supers map[string]string
	// Left has each worktree that MayLeave has kept out, by its top.
	Left     map[string]Left
	Doubtful []Doubtful

	sources  []hostfs.Entry // the files that all this was derived from
	entered  map[string]Repo
	listed   map[string]bool
	nested   map[string]*Nested
	configs  map[string]gitfile.Config
	user     *gitfile.Config
	relative map[string][]Input // by common folder
}

// maxRepos bounds the search, which a sandbox's own repositories can prolong.
const maxRepos = 20_000

// Enter finds the inputs of the repository at top, and of all that git enters
// from there. Dir is empty in the result if there is none.
func (f *Finder) Enter(top string) Repo {
	repo, seen := f.entered[top]
	if seen || f.Look.Err() != nil || f.Left[top].Dir() != "" {
		return repo
	}
	if f.entered == nil {
		f.entered, f.nested, f.Left = map[string]Repo{}, map[string]*Nested{}, map[string]Left{}
		f.Supers, f.listed = map[string]string{}, map[string]bool{}
	}
	if len(f.entered) == maxRepos {
		f.Look.Fail(top, fault.New(fault.LimitExceeded, "there are more than %d repositories to protect, %s among them", maxRepos, top).
			WithHint("choose a smaller workspace"))
	}
	repo = At(f.Look, top)
	if f.entered[top] = repo; repo.Dir != repo.DotGit() && !repo.Bare() {
		f.addPointer(repo)
	}
	if repo.Dir == "" {
		return repo
	}
	if f.Repos = append(f.Repos, repo); !f.Granted(repo.Common) {
		f.follow(repo)
	}
	return repo
}

func (f *Finder) add(kind Kind, name, key string) {
	if name != "" {
		f.Inputs = append(f.Inputs, Input{kind, name, key})
	}
}

func (f *Finder) addPointer(repo Repo) {
	dotGit := f.Look.Lookup(repo.DotGit())
	if !dotGit.Exists && len(dotGit.Links) == 0 && !f.Writable(dotGit.Path) || dotGit.Exists && f.Granted(dotGit.Path) {
		return
	} else if holder := HolderOf(repo.Dir); holder != "" && repo.Proven && f.Granted(holder) { // So that git can remove the submodule.
		return
	}
	f.add(Pointer, repo.DotGit(), "")
	if dotGit.IsRegular() {
		kind := GitFolder
		if repo.Dir != "" {
			kind = Data // For the symlinks on the way.
		}
		f.add(kind, readPointer(f.Look, dotGit.Path, repo.Top, "gitdir: "), "")
	}
}

// follow goes through what git reads when it runs in the repository.
func (f *Finder) follow(repo Repo) {
	folders := []string{repo.Dir, repo.Common}
	// Git believes commondir, wherever that points.
	if name := pointerIn(f.Look, repo.Dir, "commondir"); name != "" {
		if common := f.Look.Lookup(name); common.Path != repo.Common || len(common.Links) > 0 {
			f.add(GitFolder, name, "")
			folders = append(folders, common.Path)
		}
	}
	folders = slices.Compact(folders)

	settings := slices.Clone(f.userConfig())
	for _, dir := range folders {
		f.addLinked(dir)
		settings = slices.Concat(settings, f.withIncludes(dir+"/config"), f.withIncludes(dir+"/config.worktree"))
	}
	tops := []string{repo.Top}
	for _, s := range settings {
		if meaningOf(s) == workingTree {
			tops = append(tops, f.Look.Lookup(from(repo.Dir, s.Value)).Path)
		}
	}
	for _, top := range slices.Compact(tops) {
		f.followSettings(settings, top, repo.Dir)
		for _, name := range f.submodules(top, f.gitlinks(repo.Dir, settings)) {
			f.enterSubmodule(top+"/"+name, repo.Common)
		}
	}
	f.followNested(repo.Common)
}

// addLinked adds what symlinks keep outside a git folder.
func (f *Finder) addLinked(dir string) {
	if f.listed[dir] { // Worktrees share one.
		return
	}
	f.listed[dir] = true
	for _, entry := range f.Look.ReadDir(dir, MaxEntries) {
		switch name, isLink := entry.Name(), entry.Type() == fs.ModeSymlink; {
		case name == "hooks" && isLink:
			f.addHooks(dir+"/hooks", "")
		case name == "hooks":
			f.addLinkedHooks(dir+"/hooks", "")
		case isLink && slices.Contains(Controls(), name):
			f.add(File, dir+"/"+name, "")
		case isLink:
			f.add(Data, dir+"/"+name, "")
		}
	}
}

func (f *Finder) addHooks(name, key string) {
	f.add(HookFolder, name, key)
	if husky, ok := huskyFolder(name); ok {
		f.addHooks(husky, key)
	}
	if dir := f.Look.Lookup(name); dir.IsDir() {
		f.addLinkedHooks(dir.Path, key)
	}
}

func (f *Finder) addLinkedHooks(dir, key string) {
	for _, hook := range f.Look.ReadDir(dir, MaxEntries) {
		if hook.Type() == fs.ModeSymlink {
			f.add(File, dir+"/"+hook.Name(), key)
		}
	}
}

func (f *Finder) followSettings(settings gitfile.Config, top, dir string) {
	for _, input := range namedBy(settings) {
		switch origin := input.Setting + " of " + top; input.Kind {
		case HookFolder:
			// The hooks that a push sets off run in the git folder.
			for _, name := range slices.Compact([]string{f.expand(top, input.Path), f.expand(dir, input.Path)}) {
				f.addHooks(name, origin)
			}
		case Remote:
			f.enterRemote(f.absolute(top, input.Path), "remote of "+top)
		default:
			f.add(input.Kind, f.expand(top, input.Path), origin)
		}
	}
}

func (f *Finder) enterSubmodule(name, super string) {
	// Git enters none through a symlink, but the link could give way to a folder.
	dir := f.Look.Lookup(name)
	delete(f.Left, dir.Path)
	if len(dir.Links) > 0 || !dir.IsDir() || f.Enter(dir.Path).Dir == "" || f.entered[dir.Path].Bare() {
		if other, named := f.Supers[dir.Path]; named && other != super {
			super = ""
		}
		f.Supers[dir.Path] = super
		f.add(Submodule, name, "")
	} else {
		f.CheckedOut = append(f.CheckedOut, dir.Path)
	}
}

// followNested enters the worktrees, and the submodules that the index no longer names.
func (f *Finder) followNested(common string) {
	if f.nested[common] != nil {
		return
	}
	f.lookupSource(common + "/worktrees")
	nested := f.Nested(common)
	for _, dir := range nested.Modules {
		f.addLinked(dir)
		if top := nested.topOfModule(dir); top != "" && f.Writable(top) {
			f.Enter(top)
		}
	}
	for _, w := range nested.worktrees {
		if w.holds(aLink) {
			f.addLinked(w.dir)
		}
		_, entered := f.entered[w.top]
		switch {
		case w.top == "" || !f.Writable(w.top):
		case w.pointsBack && !entered && f.MayLeave != nil && f.MayLeave(w.top, f.namesCodeIn(w, common)):
			f.Left[w.top] = Left{w}
		default:
			if repo := f.Enter(w.top); w.pointsAway && repo.Dir != "" && repo.Dir != w.dir {
				f.Doubtful = append(f.Doubtful, Doubtful{Top: w.top, Dir: w.dir})
			}
		}
	}
}

// Nested returns the git folders inside the common folder of an entered repository.
func (f *Finder) Nested(common string) *Nested {
	if f.nested[common] == nil {
		f.nested[common] = NestedIn(f.Look, f.Memo, common)
	}
	return f.nested[common]
}

func (f *Finder) lookupSource(name string) hostfs.Entry {
	entry := f.Look.Lookup(name)
	f.sources = append(f.sources, entry)
	return entry
}

// Stale reports whether a config, an index or a list of worktrees has changed since it was read.
func (f *Finder) Stale() bool {
	return slices.ContainsFunc(f.sources, func(was hostfs.Entry) bool {
		now, err := hostfs.Lstat(was.Path)
		return err == nil && (now.ID != was.ID || now.Changed != was.Changed)
	})
}
