package plan

import (
	"flag"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// hostPaths is a small tree, with a name that sorts between a folder and its children.
var hostPaths = []string{"/a", "/a-b", "/a/a", "/a/b", "/a/a/a", "/a/a/b", "/a/a/a/a", "/b", "/b/a"}

var root = Rule{Source: "/", Dest: "/", Access: Read}

func drawRule(t *rapid.T) Rule {
	r := rapid.SampledFrom([]Rule{{Access: Write}, {Access: Read}, {Access: Read, Effect: Guard}, {Access: Redact, Effect: Guard}, {Access: Hide, Effect: Guard}}).Draw(t, "kind")
	r.Source = rapid.SampledFrom(hostPaths).Draw(t, "path")
	r.Dest, r.Rank = r.Source, rapid.SampledFrom([]Rank{BuiltIn, Caller}).Draw(t, "rank")
	return r
}

// model is the access to a host path when it is reached through view, found by
// walking down to it. It knows nothing of mounts.
func model(view Rule, rules []Rule, hostPath string) Access {
	strength := func(r Rule) int { return 10*int(r.Rank) + int(r.Access) }
	access := view.Access
	for _, step := range append([]string{"/"}, hostPaths...) {
		if !Within(step, view.Source) || !Within(hostPath, step) {
			continue
		}
		strongest := -1
		if step == view.Source {
			strongest = strength(view)
		}
		for _, r := range rules {
			if view != root { // No rule makes a read-only alias writable.
				r.Access = max(r.Access, view.Access)
			}
			if r.Source == step && r.Effect == Grant && strength(r) > strongest {
				access, strongest = r.Access, strength(r)
			}
		}
		for _, r := range rules {
			if r.Source == step && r.Effect == Guard && strength(r) > strongest {
				access = max(access, r.Access)
			}
		}
	}
	return access
}

// mounted is what the kernel would show at dest, after the mounts in their order.
func mounted(p *Plan, dest string) (top *Mount) {
	for _, m := range p.Mounts {
		if Within(dest, m.Dest) {
			top = m
		}
	}
	return top
}

func describe(p *Plan) string {
	var text strings.Builder
	for _, m := range p.Mounts {
		fmt.Fprintln(&text, m.Rule, m.Anchors)
	}
	return text.String()
}

func seed(t *testing.T) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "5000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheMounterCoversNothingOfBubblewraps(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		implied := rapid.SampledFrom(hostPaths).Draw(t, "implied")
		p := Build(append(rapid.SliceOfN(rapid.Custom(drawRule), 0, 10).Draw(t, "rules"), root, Rule{Source: implied, Dest: implied, Effect: Imply, Rank: Exception}))
		p.Delegate()
		for _, m := range p.Mounts[1:] {
			if m.Maker == ByBubblewrap && m.Parent.Maker == ByMounter || m.Maker == ByMounter && m.Access == Write && m.Parent.Maker != ByMounter {
				t.Fatalf("%s has the wrong maker:\n%s", m.Dest, describe(p))
			}
		}
	})
}

func TestBuildFollowsTheModel(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.SliceOfN(rapid.Custom(drawRule), 0, 10).Draw(t, "rules")
		views := []Rule{root}
		for _, dest := range []string{"/m", "/n/deep"}[:rapid.IntRange(0, 2).Draw(t, "aliases")] {
			source := rapid.SampledFrom(append([]string{"/"}, hostPaths...)).Draw(t, "source")
			views = append(views, Rule{Source: source, Dest: dest, Rank: Caller, Access: rapid.SampledFrom([]Access{Write, Read}).Draw(t, "access")})
		}
		all := slices.Concat(views, rules)
		p := Build(all)
		if shuffled := Build(rapid.Permutation(all).Draw(t, "order")); describe(shuffled) != describe(p) {
			t.Fatalf("the order matters:\n%s\n%s", describe(p), describe(shuffled))
		}

		for _, view := range views {
			for _, hostPath := range hostPaths {
				if !Within(hostPath, view.Source) {
					continue
				}
				dest, want := Rebase(hostPath, view.Source, view.Dest), model(view, rules, hostPath)
				m := mounted(p, dest)
				if m.Access != want || Rebase(dest, m.Dest, m.Source) != hostPath || p.At(dest).Access != want {
					t.Fatalf("want %s to %v %s:\n%s", dest, want, hostPath, describe(p))
				}
			}
		}
		for _, m := range p.Mounts[1:] {
			for dir := path.Dir(m.Dest); dir != m.Parent.Dest; dir = path.Dir(dir) {
				if m.Parent.Access == Write && !slices.Contains(m.Parent.Anchors, dir) {
					t.Fatalf("renaming %s would carry %s away:\n%s", dir, m.Dest, describe(p))
				}
			}
		}
	})
}

func TestImplyWidensButNeverUnhides(t *testing.T) {
	rule := func(name string, access Access, force Effect) Rule {
		return Rule{Source: name, Dest: name, Access: access, Effect: force, Rank: BuiltIn}
	}
	p := Build([]Rule{
		root, {Kind: Tmpfs, Dest: "/tmp", Rank: BuiltIn},
		rule("/git", Write, Imply), rule("/tmp/git", Read, Imply),
		rule("/tmp/hidden", Hide, Guard), rule("/tmp/hidden/git", Read, Imply),
		rule("/work", Write, Grant), rule("/work/git", Read, Imply),
	})
	var got []string
	for _, m := range p.Mounts {
		got = append(got, m.Access.String()+" "+m.Dest)
	}
	if want := []string{"read /", "write /git", "write /tmp", "read /tmp/git", "write /work"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestImplyLeavesHiddenPathsAndAliasesAlone(t *testing.T) {
	seed(t)
	rapid.Check(t, func(t *rapid.T) {
		paths, access := rapid.SampledFrom(hostPaths), rapid.SampledFrom([]Access{Write, Read})
		alias := Rule{Source: paths.Draw(t, "source"), Dest: "/m", Rank: Caller, Access: access.Draw(t, "alias")}
		rules := append(rapid.SliceOfN(rapid.Custom(drawRule), 0, 6).Draw(t, "rules"), root, alias)
		dir := paths.Draw(t, "implied")
		without, with := Build(rules), Build(append(rules, Rule{Source: dir, Dest: dir, Access: access.Draw(t, "access"), Effect: Imply, Rank: BuiltIn}))
		for _, name := range hostPaths {
			if mounted(without, name).Access == Hide && mounted(with, name).Access != Hide {
				t.Fatalf("%s is no longer hidden:\n%s", name, describe(with))
			}
			if !Within(name, alias.Source) {
				continue
			}
			if dest := Rebase(name, alias.Source, alias.Dest); mounted(with, dest).Access != mounted(without, dest).Access {
				t.Fatalf("%s has changed:\n%s", dest, describe(with))
			}
		}
	})
}
