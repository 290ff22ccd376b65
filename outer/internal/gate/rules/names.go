package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/plan"
)

// This file is the allow list of names. Where case could matter they are
// matched whole, since some filesystems ignore it.

// rule is what holds for one name.
type rule struct {
	kind Kind
	why  string // it is Refused
	// granted says that the policy itself has decided.
	granted bool

	limit  int // of a checked file's size, where that is not a config's
	check  func(*decision, []byte) error
	remove func(*decision) error // nil if it has to stay
	// tips returns the commits that a content keeps from being pruned.
	tips func(*decision, []byte) []gitfile.Ref
}

func (r rule) refusal() error {
	if r.kind > Hidden {
		return nil
	}
	return refuse("%s", cmp.Or(r.why, "it is not among the files that git's ordinary work writes"))
}

func anyTime(*decision) error { return nil }

func free() rule { return rule{kind: Free, remove: anyTime} }

func checked(kind Kind, check func(*decision, []byte) error) rule {
	return rule{kind: kind, check: check, remove: anyTime}
}

// asIfEmptied allows a removal where an empty file would do.
func asIfEmptied(r rule) rule {
	r.remove = func(d *decision) error { return r.check(d, nil) }
	return r
}

func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // The patterns are valid.
		return matched
	})
}

func oneOf(name, words string) bool { return slices.Contains(strings.Fields(words), name) }

// Access returns what the policy itself says about a name, if anything.
func (f *Folder) Access(name string) (plan.Access, bool) {
	for name = path.Clean(name); len(f.Granted) > 0 && name != "."; name = path.Dir(name) {
		if access, ok := f.Granted[name]; ok {
			return access, true
		}
	}
	return 0, false
}

func (d *decision) grantedRule() (rule, bool) {
	access, ok := d.Access(d.name)
	if access == plan.Write {
		return rule{kind: Plain, granted: true}, ok
	}
	return rule{why: "it is read-only by another rule", granted: true}, ok
}

func (d *decision) rule() rule {
	if r, ok := d.grantedRule(); ok {
		return r
	} else if d.IsWorktree {
		return d.worktreeRule()
	} else if target, isLock := strings.CutSuffix(d.name, ".lock"); isLock {
		return d.lockRule(target)
	} else if d.unborn {
		return d.unbornRule()
	}
	r := d.ownRule()
	if r.kind == Refused && r.why == "" && !d.inWorktreeData() {
		r = d.commonRule()
	}
	if r.kind == Refused && r.why == "" && isTemporary(d.rest) {
		r.kind = Private
	}
	return r
}

// lockRule lets any lock be removed, since that is how a stale one is cleared.
func (d *decision) lockRule(target string) rule {
	locked := d.decide(target)
	r := locked.rule()
	switch d.ok(locked.err); {
	case oneOf(d.rest, "objects/maintenance.lock objects/schedule.lock"), r.kind > Hidden && r.kind < Private:
		return rule{kind: Lock, remove: anyTime}
	case r.kind >= Private:
		return rule{kind: Private, remove: anyTime}
	default:
		return r
	}
}

// isTemporary knows the files that git, hooks and editors make on the way to another.
func isTemporary(rest string) bool {
	folder, base := path.Split(rest)
	return oneOf("./"+folder, "./ ./info/ ./rebase-merge/ ./rebase-apply/ ./sequencer/") && matches(base,
		"index.*", "next-index-*", "sharedindex_*", "shallow_*", "packed-refs.new", "refs_*", "patch-merge-*", "*.patch", "*.diff",
		"t??????", // Git's test for symlinks.
		".airlock-*", ".*.sw?", "*~", "4913", "#*#", ".#*", "sed??????", "*.tmp")
}

// ownRule covers the names that each worktree has for itself.
func (d *decision) ownRule() rule {
	folder, base, _ := strings.Cut(d.rest, "/")
	switch name := d.rest; {
	case name == "HEAD" && d.isBlankModule():
		return checked(Rewritten, checkHead)
	case name == "HEAD":
		return rule{kind: Checked, check: checkHead, tips: refTips}
	case name == "index":
		return rule{kind: Checked, limit: gitfile.MaxIndex, check: checkIndex, remove: anyTime}
	case matches(name, "sharedindex.*"):
		return rule{kind: Immutable, check: checkSharedIndex}
	case name == "config.worktree":
		return asIfEmptied(checked(Checked, checkConfig))
	case name == "commondir" && d.inWorktreeData():
		return rule{kind: Checked, check: checkCommonDir}
	case name == "gitdir" && d.isOwnWorktree():
		return rule{kind: Rewritten, check: checkGitDir}
	case name == "locked" && d.isOwnWorktree():
		return free()
	case oneOf(name, "commondir gitdir"):
		return rule{why: "it tells git to look in another place"}
	case name == "MERGE_RR": // The host's git would read and write the files that it names.
		return rule{kind: Private, remove: anyTime}
	case name == "BISECT_START":
		return checked(Rewritten, checkNoOption)
	case isStateFile(name), oneOf(name, "info/sparse-checkout"):
		return free()
	case name == "refs/heads" && d.commonConfig().Last("extensions.refstorage") == "reftable": // It keeps older gits out.
		return checked(Checked, func(*decision, []byte) error { return nil })
	case folder == "refs":
		return d.refRule(name, rule{kind: Checked, check: checkRef, remove: anyTime, tips: refTips})
	case name == "logs/HEAD", name == "logs/refs/.tmp-renamed-log":
		return reflog()
	case folder == "logs" && strings.HasPrefix(base, "refs/"):
		return d.refRule(base, reflog())
	case folder == "reftable":
		return reftableRule(name)
	default:
		return operationRule(folder, base)
	}
}

// isStateFile knows the messages and marks of an operation that is under way.
func isStateFile(name string) bool {
	return strings.HasSuffix(name, "_HEAD") && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" || oneOf(name, `
		COMMIT_EDITMSG TAG_EDITMSG NOTES_EDITMSG EDIT_DESCRIPTION MERGE_MSG SQUASH_MSG MERGE_MODE MERGE_AUTOSTASH AUTO_MERGE
		BISECT_LOG BISECT_NAMES BISECT_TERMS BISECT_RUN BISECT_EXPECTED_REV BISECT_ANCESTORS_OK BISECT_FIRST_PARENT rebased-patches gc.pid gc.log`)
}

// commonRule covers the names that a repository's worktrees share.
func (d *decision) commonRule() rule {
	folder, base, _ := strings.Cut(d.rest, "/")
	switch name := d.rest; {
	case name == "config":
		return rule{kind: Checked, check: checkConfig, remove: removeFromBlank}
	case name == "packed-refs":
		return rule{kind: Checked, limit: gitfile.MaxIndex, check: checkPackedRefs, remove: anyTime, tips: packedTips}
	case name == "shallow":
		return asIfEmptied(checked(Checked, checkShallow))
	case oneOf(name, "description info/exclude info/attributes info/refs"), matches(name, "rr-cache/*/*"):
		return free()
	case folder == "objects":
		return objectRule(base)
	case folder == "lfs":
		return lfsRule(base)
	case matches(name, sampleHooks) && d.isBlankModule():
		return free()
	case folder == "hooks":
		return rule{why: "git on the host runs hooks"}
	default:
		return rule{}
	}
}

// sampleHooks are those of git's template, which it never runs.
const sampleHooks = "hooks/*.sample"

// unbornRule covers what `git init` writes before a folder counts as a submodule's.
func (d *decision) unbornRule() rule {
	dir, base := path.Split(d.name)
	switch {
	case oneOf(base, "HEAD config") && strings.Count(d.rest, "/") > 1 && d.isBlank(dir):
		d.place = place{name: d.name, dir: dir, common: dir, rest: base}
		return d.rule()
	case base == "description", strings.HasSuffix(d.name, "/info/exclude"), matches(path.Base(dir)+"/"+base, sampleHooks):
		return free()
	case path.Base(dir) == "hooks" && !oneOf(base, "HEAD config"): // Copies of the user's templates.
		return rule{kind: Private}
	default:
		return rule{}
	}
}

// removeFromBlank lets git clear up after a submodule's clone that failed.
func removeFromBlank(d *decision) error {
	if !d.isBlankModule() {
		return refuse("git cannot do without it")
	}
	return nil
}

// worktreeRule allows all but a .git that is no pointer to the repository's own data.
func (d *decision) worktreeRule() rule {
	parts := strings.Split(d.name, "/")
	switch i := slices.IndexFunc(parts, IsDotGit); {
	case i < 0:
		return rule{kind: Plain, remove: anyTime}
	case i == len(parts)-1 && parts[i] == ".git":
		return checked(Rewritten, checkPointer)
	default:
		return rule{why: "git on the host would enter a repository there"}
	}
}

// folderRule is rule for a name that ends in a slash.
func (d *decision) folderRule() rule {
	if r, ok := d.grantedRule(); ok {
		return r
	} else if d.IsWorktree {
		return d.worktreeRule()
	}
	name := strings.TrimSuffix(d.rest, "/")
	folder, base, _ := strings.Cut(name, "/")
	switch {
	case d.unborn && strings.Count(name, "/") > maxDepth:
		return rule{}
	case d.unborn, oneOf("./"+name, "./ ./refs ./logs ./logs/refs ./info ./modules ./reftable ./rebase-merge ./rebase-apply ./sequencer"):
		return free()
	case folder == "refs":
		return d.refRule(name+"/x", free())
	case folder == "logs" && strings.HasPrefix(base, "refs/"):
		return d.refRule(base+"/x", free())
	case matches(name, "rebase-apply/patch-merge-*"):
		return rule{kind: Private}
	case d.inWorktreeData():
		return rule{}
	case matches(name, "objects/tmp_objdir-*", "objects/tmp_objdir-*/*"):
		return rule{kind: Private}
	case folder == "lfs", oneOf(name, "worktrees hooks branches rr-cache objects objects/pack objects/info objects/info/commit-graphs"),
		matches(name, "rr-cache/*", "objects/[0-9a-f][0-9a-f]"):
		return free()
	default:
		return rule{}
	}
}

// IsHidden reports whether a name is to seem absent.
func (v View) IsHidden(name string) bool {
	return strings.HasSuffix(name, path.Dir(EarlierTips)) && v.decide(name+"/").folderRule().kind == Hidden
}
