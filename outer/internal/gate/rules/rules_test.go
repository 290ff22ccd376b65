package rules

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/gitfile/gittest"
)

// files is a folder in memory. A file's Sys is when it was made.
type files struct {
	fstest.MapFS
	unreadable string
}

func (f files) Lstat(name string) (Info, error) {
	info, err := f.Stat(path.Clean(name))
	if err != nil {
		return Info{}, fs.ErrNotExist
	}
	made, _ := info.Sys().(int64)
	return Info{IsDir: info.IsDir(), IsRegular: !info.IsDir(), Born: made, Changed: made}, nil
}

func (f files) Read(name string) ([]byte, error) {
	if name == f.unreadable {
		return nil, fs.ErrPermission
	} else if file := f.MapFS[name]; file != nil {
		return file.Data, nil
	}
	return nil, fs.ErrNotExist
}

func (f files) List(name string) (names []string, _ error) {
	entries, _ := f.ReadDir(path.Clean(name))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

// workspace is a host on which /w is writable and /safe is a repository.
type workspace struct{}

func (workspace) Exists(name string) bool   { return !strings.HasPrefix(name, "/tmp/") }
func (workspace) Writable(name string) bool { return strings.HasPrefix(name, "/w/") }
func (workspace) OnHost(name string) string { return name }
func (workspace) Trusts(name string) bool   { return path.Clean(name) == "/safe" }
func (workspace) MayServe(_, _ string) bool { return false }
func (workspace) Tops(string) []string      { return []string{"/w"} }

const config = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n\tfsmonitor\n[alias]\n\tup = \"!f() { \\\n  x; }; f\"\n" +
	"[remote \"origin\"]\n\turl = ./near\n[branch \"main\"]\n\tremote = origin\n"

func repository() (View, files) {
	f := files{MapFS: fstest.MapFS{"config": {Data: []byte(config)}, "HEAD": {}, "modules/a/b/config": {}, "modules/a/b/index": {}, "worktrees/w/HEAD": {}}}
	return View{Folder: &Folder{Path: "/w/.git", Host: workspace{}}, Files: f, Now: 100, Context: context.Background()}, f
}

func TestKinds(t *testing.T) {
	v, _ := repository()
	for want, names := range map[Kind]string{
		Refused: `hooks/pre-commit hooks/x.lock Config CONFIG commondir gitdir info/grafts objects/info/alternates objects/info/http-alternates remotes/x
			refs/replace/x refs/Replace/x refs/heads refs/heads/a..b logs/x rebase-merge/GIT-REBASE-TODO worktrees/w/config worktrees/w/hooks/x
			worktrees/w/objects/ab/cd worktrees/w/gitdir worktrees/w/made-in-airlock modules/config modules/a/config modules/a/b/hooks/x modules/new/index`,
		Hidden:    "logs/refs/airlock/earlier-tips refs/airlock/x modules/a/b/logs/refs/airlock/x",
		Free:      "COMMIT_EDITMSG FETCH_HEAD info/exclude rebase-merge/message worktrees/w/ORIG_HEAD modules/new/description",
		Appended:  "logs/HEAD logs/refs/heads/config worktrees/w/logs/HEAD",
		Checked:   "HEAD config index packed-refs refs/heads/hooks/x modules/a/b/config modules/new/hooks/config worktrees/w/modules/x/config",
		Immutable: "objects/ab/cdef objects/pack/pack-1.idx lfs/objects/ab/cd/abcd",
		Private:   "objects/ab/tmp_obj_x objects/info/commit-graph.lock index.lock.lock index.stash.1 .COMMIT_EDITMSG.swp MERGE_RR",
		Lock:      "index.lock HEAD.lock refs/heads/x.lock objects/maintenance.lock",
	} {
		for name := range strings.FieldsSeq(names) {
			if got, err := v.File(name); got != want || (err != nil) != (want <= Hidden) {
				t.Errorf("%s is %d, want %d: %v", name, got, want, err)
			}
		}
	}
}

func TestURLs(t *testing.T) {
	v, _ := repository()
	for allowed, addresses := range map[bool]string{
		true:  "https://example.com/a http://u:p@example.com:8/a ssh://git@example.com/a git@example.com:a git://[::1]/a /safe /safe/ file:///safe ../safe",
		false: "ext::x fd::1 x::y helper://x HTTPS://x ssh://-oX/a -oX:a u@-oX:a ssh://$(x)/a /w/mine ./mine mine ~/x /w/x/../../safe file:///%73afe file://safe",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if _, err := v.Write("config", []byte(config+"[remote \"new\"]\n\turl = "+address+"\n")); (err == nil) != allowed {
				t.Errorf("%s: %v", address, err)
			}
		}
	}
}

func TestASettingCannotChangeItsMeaning(t *testing.T) {
	v, _ := repository()
	for old, changed := range map[string]string{
		"\tfsmonitor\n":    "\tfsmonitor = \n", // From true to false.
		"[alias]\n":        "[pager]\n",
		"  x; }; f\"\n":    "\tname = y\n  x; }; f\"\n",
		"\turl = ./near\n": "",
	} {
		if _, err := v.Write("config", []byte(strings.Replace(config, old, changed, 1))); err == nil {
			t.Errorf("%q may become %q", old, changed)
		}
	}
	verdict, err := v.Write("config", []byte(strings.Replace(config, `"origin"`, `"other"`, 1)))
	if want := strings.ReplaceAll(config, "origin", "other"); err != nil || string(verdict.Content) != want {
		t.Errorf("a renamed remote gives %q: %v", verdict.Content, err)
	}
}

func TestAFailureToLookIsARefusal(t *testing.T) {
	v, f := repository()
	f.MapFS["refs/heads/x"], f.unreadable = &fstest.MapFile{}, "refs/heads/x"
	v.Files = f
	if _, err := v.Remove("refs/heads/x"); !errors.As(err, new(*Refusal)) {
		t.Errorf("a ref whose tip cannot be kept may be removed: %v", err)
	}
}

func TestAPackMayGoOnlyForANewerOne(t *testing.T) {
	dir := t.TempDir()
	names := strings.Fields(gittest.Shell(t, dir, `git init -q; git commit -q --allow-empty -m one
		git rev-parse HEAD | git pack-objects -q p; git pack-objects -q --all p </dev/null`))
	for _, c := range []struct {
		partMade, wholeMade int64
		remove              int
		beside              string
		allowed             bool
	}{{1, 2, 0, "", true}, {2, 1, 0, "", false}, {1, 1, 0, "", false}, {2, 1, 1, "", false}, {1, 2, 0, ".tmp-1-pack", false}, {1, 2, 0, "multi-pack-index", false}} {
		v, f := repository()
		for i, made := range []int64{c.partMade, c.wholeMade} {
			for _, suffix := range []string{".pack", ".idx"} {
				data, err := os.ReadFile(dir + "/p-" + names[i] + suffix)
				if err != nil {
					t.Fatal(err)
				}
				f.MapFS["objects/pack/p-"+names[i]+suffix] = &fstest.MapFile{Data: data, Sys: made}
			}
		}
		if c.beside != "" {
			f.MapFS["objects/pack/"+c.beside] = &fstest.MapFile{}
		}
		if verdict, err := v.Remove("objects/pack/p-" + names[c.remove] + ".pack"); (err == nil) != c.allowed || c.allowed && len(verdict.Removals) != 2 {
			t.Errorf("%+v: %v, %v", c, verdict.Removals, err)
		}
	}
}

// The real git must read no new setting out of a config that the rules accept, other than those that they saw.
func FuzzConfig(f *testing.F) {
	for _, more := range []string{"[user]\n\tname = \"a # b\"\n", "[user]\n\tname = a\\\\\n[core]\n\tfilemode = true\n", "[branch \"a\\\"]\"]\n\tdescription = x\\n\n"} {
		f.Add(config + more)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, _ := repository()
		if _, err := v.Write("config", []byte(text)); err != nil {
			return
		}
		dir := t.TempDir()
		if err := os.WriteFile(dir+"/config", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, _ := gitfile.ParseConfig([]byte(text))
		var want []string
		for _, s := range settings {
			want = append(want, s.Key)
		}
		if got := strings.Split(gittest.Shell(t, dir, "git config -z -f config --name-only --list"), "\x00"); !slices.Equal(got[:len(got)-1], want) {
			t.Fatalf("git reads %q, and the rules %q", got, want)
		}
	})
}

func FuzzDecisions(f *testing.F) {
	for _, name := range strings.Fields("HEAD index packed-refs shallow reftable/tables.list rebase-merge/git-rebase-todo sequencer/opts modules/a/b/config objects/pack/a.idx") {
		f.Add(name, []byte("pick x\n"))
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		if !fs.ValidPath(name) {
			return // The kernel sends no other.
		}
		v, _ := repository()
		verdict, err := v.Write(name, content)
		if err == nil && (strings.HasPrefix(strings.ToLower(name), "hooks/") || slices.ContainsFunc(verdict.Writes, func(w OwnWrite) bool { return !fs.ValidPath(w.Name) })) {
			t.Fatalf("%q was allowed: %+v", name, verdict)
		}
		_, _ = v.Remove(name)
		_, _, _ = v.MakeFolder(name)
		_ = v.RemoveFolder(name)
	})
}
