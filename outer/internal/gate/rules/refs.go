package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// EarlierTips is a reflog in each common folder, of a ref that does not exist. It has each
// commit that a command has taken out of a ref or a reflog, and so keeps it from `git gc`.
const EarlierTips = "logs/" + ownRefs + "earlier-tips"

const (
	ownRefs = "refs/airlock/"
	// keptFor is how long git keeps such an entry, unless the user has changed that.
	keptFor = 30 * 24 * time.Hour
)

// refRule returns r, unless no command may write a ref of that name.
func (*decision) refRule(name string, r rule) rule {
	if strings.HasPrefix(strings.ToLower(name), ownRefs) {
		return rule{kind: Hidden, why: "Airlock keeps the earlier tips of branches there"}
	} else if err := checkRefName(name); err != nil {
		return rule{why: err.Error()}
	}
	return r
}

func checkRefName(name string) error {
	switch lower := strings.ToLower(name) + "/"; {
	case strings.HasPrefix(lower, "refs/replace/"), strings.ContainsFunc(strings.SplitN(lower+"/", "/", 3)[1], func(r rune) bool { return r > '~' }):
		return refuse("git would show another object in place of one that exists")
	case !strings.HasPrefix(name, "refs/") || !gitfile.IsRefName(name) || strings.HasPrefix(lower, ownRefs) || oneOf(lower, "refs/heads/ refs/tags/ refs/remotes/"):
		return refuse("%q cannot name a ref", name)
	default:
		return nil
	}
}

// noBranch is what HEAD names while there is none yet, or where reftables hold the real one.
const noBranch = "refs/heads/.invalid"

func checkRef(d *decision, content []byte) error {
	ref, err := gitfile.ParseRef(d.rest, content, d.hash())
	if err != nil || ref.Object.IsZero() && ref.Target == "" && d.isOwnWorktree() && d.rest == "HEAD" { // As `git worktree add` begins.
		return err
	}
	return d.checkValue(ref)
}

// checkValue refuses what would make git fail wherever it meets the ref.
func (d *decision) checkValue(ref gitfile.Ref) error {
	if ref.Object == "" {
		return checkRefName(ref.Target)
	}
	if !d.hasObject(ref.Object) && !d.exists(d.common+"objects/info/alternates") {
		return refuse("the repository has no object %s", ref.Object)
	}
	if ref.Name == "HEAD" || strings.HasPrefix(ref.Name, "refs/heads/") {
		if object, _ := d.object(ref.Object); object.Type != "" && object.Type != gitfile.Commit {
			return refuse("%s is no commit", ref.Object)
		}
	}
	return nil
}

func checkHead(d *decision, content []byte) error {
	if string(content) == "ref: "+noBranch+"\n" && (!d.exists(d.name) || d.isBlankModule()) {
		return nil
	}
	return checkRef(d, content)
}

func refTips(d *decision, content []byte) []gitfile.Ref {
	if ref, err := gitfile.ParseRef(d.rest, content, d.hash()); err == nil {
		return []gitfile.Ref{ref}
	}
	return nil
}

func reflog() rule {
	return rule{kind: Appended, limit: gitfile.MaxIndex, remove: anyTime, tips: func(d *decision, content []byte) []gitfile.Ref {
		return gitfile.ParseReflog("the log of "+strings.TrimPrefix(d.rest, "logs/"), content, d.hash())
	}}
}

func packedTips(d *decision, content []byte) []gitfile.Ref {
	refs, err := gitfile.ParsePackedRefs(content, d.hash())
	d.ok(err)
	return refs
}

// packedRefs is the last such file that was read. A fetch may ask about thousands of refs.
type packedRefs struct {
	name string
	info Info
	refs map[string][]gitfile.Ref
}

// packed returns the value that a new loose ref would hide.
func (d *decision) packed(ref string) []gitfile.Ref {
	name := d.common + "packed-refs"
	if info, _ := d.lstat(name); d.packedRefs.name != name || d.packedRefs.info != info {
		refs := map[string][]gitfile.Ref{}
		for _, ref := range packedTips(d, d.read(name)) {
			refs[ref.Name] = append(refs[ref.Name], ref)
		}
		if d.err != nil {
			return nil
		}
		d.packedRefs = packedRefs{name, info, refs}
	}
	return d.packedRefs.refs[ref]
}

func checkPackedRefs(d *decision, content []byte) error {
	refs, err := gitfile.ParsePackedRefs(content, d.hash())
	if err != nil {
		return err
	}
	old := setOf(packedTips(d, d.read(d.name)))
	for _, ref := range refs {
		if old[ref] || d.isLoose(ref) { // Even one that only the host may write can be packed.
			continue
		} else if err := cmp.Or(checkRefName(ref.Name), d.checkValue(ref)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decision) isLoose(ref gitfile.Ref) bool {
	return gitfile.IsRefName(ref.Name) && strings.HasPrefix(ref.Name, "refs/") && string(d.read(d.common+ref.Name)) == ref.Object.String()+"\n"
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// keepDropped notes the tips that a change takes away. A new commit keeps its parents by itself.
func (d *decision) keepDropped(before, after []gitfile.Ref) {
	stay := setOf(after)
	if len(before) == 1 && len(after) == 1 && before[0].Entry == "" && before[0].Object != "" && after[0].Object != "" && !stay[before[0]] {
		if parents, ok := d.parents(after[0].Object); ok && slices.Contains(parents, before[0].Object) {
			return
		}
	}
	for _, ref := range before {
		if !stay[ref] && !ref.Object.IsZero() {
			d.earlier = append(d.earlier, ref)
		}
	}
}

func (d *decision) parents(id gitfile.ID) ([]gitfile.ID, bool) {
	commit, _ := d.object(id)
	return commit.Parents(d.hash())
}

// keepEarlier has the tips that were noted written down.
func (d *decision) keepEarlier() {
	var lines []byte
	seen := map[gitfile.ID]bool{}
	for _, ref := range d.earlier {
		if seen[ref.Object] {
			continue
		}
		seen[ref.Object] = true
		signature, what := fmt.Sprintf("Airlock <> %d +0000", d.Now/1e9), fmt.Sprintf("%q", ref.Name)
		lines = fmt.Appendf(lines, "%s %s %s\t%s\n", strings.Repeat("00", len(ref.Object)), ref.Object, signature, strings.Trim(what, `"`))
		if d.commonConfig().Last("extensions.refstorage") == "reftable" {
			d.keepByTag(ref.Object, signature)
		}
	}
	if lines != nil {
		d.verdict.Writes = append(d.verdict.Writes, OwnWrite{
			Name: d.common + EarlierTips, Content: lines, Append: true, Lock: d.common + strings.TrimPrefix(EarlierTips, "logs/") + ".lock",
		})
	}
}

// keepByTag is for a repository whose git reads no log files. Git prunes
// nothing that a recent object refers to, so this writes one that stays recent.
func (d *decision) keepByTag(id gitfile.ID, signature string) {
	if object, found := d.object(id); found {
		tag := gitfile.Object{Type: gitfile.Tag, Data: fmt.Appendf(nil, "object %s\ntype %s\ntag earlier-tip\ntagger %s\n\n", id, object.Type, signature)}
		d.verdict.Writes = append(d.verdict.Writes, OwnWrite{Name: d.looseName(tag.ID(d.hash())), Content: tag.Loose(), Until: d.Now + keptFor.Nanoseconds()})
	}
}

// checkShallow guards the list of commits whose parents git ignores.
func checkShallow(d *decision, content []byte) error {
	old, lines := strings.Fields(string(d.read(d.name))), strings.Fields(string(content))
	was, stays := setOf(old), setOf(lines)
	for _, line := range lines {
		id, ok := d.hash().ParseID(line)
		if !ok {
			return refuse("it is no list of commits")
		} else if was[line] {
			continue
		}
		parents, ok := d.parents(id)
		if !ok { // It could come later, with any parents.
			return refuse("the repository has no commit %s", id)
		} else if isNewClone := !d.exists(d.common+"index") && !d.exists(d.common+"packed-refs") && !d.exists(d.common+"logs"); len(old) == 0 && !isNewClone {
			return refuse("it would cut off history that the repository has")
		}
		for _, parent := range slices.DeleteFunc(parents, func(id gitfile.ID) bool { return !d.hasObject(id) }) {
			d.earlier = append(d.earlier, gitfile.Ref{Name: "shallow", Object: parent})
		}
	}
	// Git drops a commit that it means to prune. That one stays, and so must its line.
	for _, line := range old {
		if id, ok := d.hash().ParseID(line); ok && !stays[line] {
			if parents, _ := d.parents(id); slices.ContainsFunc(parents, func(id gitfile.ID) bool { return !d.hasObject(id) }) {
				lines = append(lines, line)
			}
		}
	}
	if len(lines) > 0 {
		d.verdict.Content = []byte(strings.Join(lines, "\n") + "\n")
	} else if len(content) > 0 {
		return refuse("it is no list of commits")
	}
	return nil
}
