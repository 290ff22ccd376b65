//go:build linux

package survey

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

// host is a folder with home/ and work/ in it.
type host struct {
	root     string
	c        caller.Caller
	noLayers string
}

// newHost builds a tree from words: "dir/", "file", "file=content" or "link->target".
// In all but the names, @ stands for the root and _ for a space.
func newHost(t *testing.T, tree string) host {
	t.Helper()
	root, err := os.MkdirTemp("/var/tmp", "airlock-survey-") // A sandbox does not see /tmp.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	root, err = filepath.EvalSymlinks(root)
	must(t, err)
	fill := strings.NewReplacer("@", root, "_", " ").Replace
	for word := range strings.FieldsSeq("home/ work/ " + tree) {
		name, target, isLink := strings.Cut(word, "->")
		name, content, _ := strings.Cut(name, "=")
		name = root + "/" + name
		switch must(t, os.MkdirAll(path.Dir(name), 0o755)); {
		case isLink:
			must(t, os.Symlink(fill(target), name))
		case !strings.HasSuffix(name, "/"):
			must(t, os.WriteFile(name, []byte(fill(content)), 0o644))
		}
	}
	return host{root: root, c: caller.Caller{Env: []string{"HOME=" + root + "/home"}, Dir: root + "/work"}}
}

func (h host) survey(t *testing.T, flags string) (*Survey, error) {
	t.Helper()
	var p policy.Policy
	for word := range strings.FieldsSeq(flags) {
		name, value, _ := strings.Cut(word, "=")
		must(t, p.Set(name, strings.ReplaceAll(value, "@", h.root)))
	}
	given := p.Clone()
	scope, err := Resolve(h.c, p)
	t.Cleanup(scope.Pins.Close)
	if err != nil {
		return nil, err
	}
	s, err := Take(t.Context(), scope, Options{State: state.Dir(h.root + "/home/.cache/airlock"), NoLayers: h.noLayers})
	if !reflect.DeepEqual(p, given) || !reflect.DeepEqual(scope.Policy(), given) {
		t.Errorf("the policy was changed: %+v", p)
	}
	return s, err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const (
	repository = " work/.git/HEAD work/.git/objects/ work/.git/refs/ work/.git/hooks/ "
	worktree   = " main/.git/HEAD main/.git/objects/ main/.git/refs/ main/.git/worktrees/w/HEAD main/.git/worktrees/w/commondir=../.. work/.git=gitdir:_@/main/.git/worktrees/w "
)

func TestAccess(t *testing.T) {
	for name, c := range map[string]struct{ tree, flags, want string }{
		"the default":             {"other/", "", "work/a=write other/a=read home/a=layer home/.cache/a=private"},
		"read-only":               {"", "profile=read-only", "work/a=read"},
		"strict":                  {"other/", "profile=strict", "work/a=write other/a=fresh"},
		"the most specific wins":  {"work/src/gen/", "read=src write=src/gen", "work/src/a=read work/src/gen/a=write"},
		"a store":                 {"home/.ssh/key home/.aws/", "", "home/.ssh/key=hide home/.aws=hide"},
		"a store, granted":        {"home/.ssh/key home/.aws/", "read=~/.ssh", "home/.ssh/key=read home/.aws=hide"},
		"a store's parent":        {"home/.ssh/key", "write=~", "home/.ssh/key=hide home/a=write"},
		"a token among settings":  {"home/.npmrc=token=x home/.yarnrc=a_b", "", "home/.npmrc=redact home/.yarnrc=layer"},
		"a glob, less one":        {"work/.env work/.env.example", "hide=.env* hide-except=.env.example", "work/.env=hide work/.env.example=write"},
		"settings":                {"work/.mcp.json work/.ripgreprc work/opencode.jsonc work/.devcontainer.json work/deep/.mcp.json", "", "work/.mcp.json=read work/.ripgreprc=read work/opencode.jsonc=read work/.devcontainer.json=read work/deep/.mcp.json=write"},
		"absent settings":         {"work/a home/.claude/", "", "work/.claude=read work/.codex=write"},
		"an empty workspace":      {"home/.claude/", "", "work/.claude=write"},
		"git":                     {repository, "", "work/.git/index=read"},
		"git, to commit":          {repository + "work/.git/config", "git=commit", "work/.git/index=write work/.git/config=read work/.git/hooks/a=read"},
		"git, given away":         {repository + "work/.git/config=[core]hooksPath=h", "write=.git", "work/.git/config=write work/h=write"},
		"a folder of hooks":       {repository + "work/.git/config=[core]hooksPath=h", "", "work/h=read"},
		"the user's include":      {"home/.gitconfig=[include]path=@/work/mine", "", "work/mine=read"},
		"a worktree":              {worktree + "main/.git/worktrees/w/gitdir=@/work/.git", "git=commit", "main/.git/index=write work/.git=read"},
		"a pointer with no proof": {worktree + "main/.git/worktrees/w/gitdir=@/other/.git", "git=commit", "main/.git/index=read"},
		"the state":               {"home/.cache/airlock/", "write=~", "home/.cache/airlock=hide"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, c.tree)
			s, err := h.survey(t, c.flags)
			must(t, err)
			h.noLayers = "there are none"
			fallback, err := h.survey(t, c.flags)
			must(t, err)
			for word := range strings.FieldsSeq(c.want) {
				name, want, _ := strings.Cut(word, "=")
				if got := s.Plan.At(h.root + "/" + name).Label(); got != want {
					t.Errorf("%s: got %s, want %s", name, got, want)
				}
				if got, want := fallback.Plan.At(h.root+"/"+name).Label(), strings.NewReplacer("layer", "read", "private", "read").Replace(want); got != want {
					t.Errorf("%s without layers: got %s, want %s", name, got, want)
				}
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		tree, flags string
		want        fault.Code
	}{
		"an absent grant":         {"", "write=out", fault.PathVanished},
		"a link in the workspace": {"other/ work/out->@/other", "write=out", fault.PolicyInvalid},
		"the state":               {"home/.cache/airlock/", "read=~/.cache/airlock", fault.PolicyInvalid},
		"the host's /proc":        {"", "write=/proc/sys", fault.PolicyInvalid},
		"a broken config":         {repository + "work/.git/config=[core", "", fault.SetupFailed},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := newHost(t, c.tree).survey(t, c.flags); !errors.Is(err, c.want) {
				t.Fatalf("got %v, want %s", err, c.want)
			}
		})
	}
}

func TestImplicitWorkspace(t *testing.T) {
	for dir, want := range map[string]bool{
		"work": true, "home/project": true, "home/.dotfiles": true, "work/.claude/worktrees/a": true,
		"home": false, "work/.git/hooks": false, "work/.claude": false, "home/.local/bin": false, "home/.config": false, "home/.aws/cli": false,
	} {
		h := newHost(t, dir+"/")
		h.c.Dir = h.root + "/" + dir
		s, err := h.survey(t, "")
		if must(t, err); s.Plan.CanWrite(h.c.Dir+"/a") != want || (len(s.Notices) == 0) != want {
			t.Errorf("%s: want writable to be %v; notices: %q", dir, want, s.Notices)
		}
	}
}

func TestLinkIsDistrustedOnceItsFolderIsRecorded(t *testing.T) {
	h := newHost(t, "home/.cache/airlock/ earlier/ other/")
	s, err := h.survey(t, "write=@/earlier")
	must(t, err)
	must(t, os.Symlink(h.root+"/other", h.root+"/earlier/link"))
	_, err = h.survey(t, "write=@/earlier/link")
	must(t, err)

	s.RecordWritable(state.Dir(h.root + "/home/.cache/airlock"))
	must(t, os.Rename(h.root+"/earlier/link", h.root+"/earlier/new"))
	if _, err := h.survey(t, "write=@/earlier/new"); !errors.Is(err, fault.PolicyInvalid) {
		t.Fatalf("got %v", err)
	}
}
