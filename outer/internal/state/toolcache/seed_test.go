//go:build linux

package toolcache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const (
	npmIndex   = "npm/_cacache/index-v5/aa/key"
	npmContent = "npm/_cacache/content-v2/sha512/bb/sum"
	npmLink    = npmContent + " -> ~/." + npmContent
)

func newNpmCache(t *testing.T) Cache {
	t.Helper()
	c := newCache(t)
	create(t, c.Home, "."+npmIndex+"=entry", "."+npmContent+"=tarball", ".npm/_cacache/tmp/", ".npm/_logs/log=private")
	return c
}

func TestMirrors(t *testing.T) {
	for _, test := range []struct {
		command    string
		host, want []string
	}{
		{
			"pip",
			[]string{".cache/pip/http-v2/a/b=x", ".cache/pip/wheels/a/w.whl=x", ".cache/pip/selfcheck/s=x"},
			[]string{"pip/http-v2/a/b -> ~/.cache/pip/http-v2/a/b", "pip/wheels/a/w.whl -> ~/.cache/pip/wheels/a/w.whl"},
		},
		{
			"uv",
			[]string{
				".cache/uv/archive-v0/w/p/uv.lock=x", ".cache/uv/archive-v0/env/pyvenv.cfg=x", ".cache/uv/.lock=",
				".cache/uv/wheels-v6/p/1.http=x", ".cache/uv/wheels-v6/p/1.lock=", ".cache/uv/sdists-v9/p/src/setup.py=x",
			},
			[]string{"uv/archive-v0/w/p/uv.lock -> ~/.cache/uv/archive-v0/w/p/uv.lock", "uv/wheels-v6/p/1.http -> ~/.cache/uv/wheels-v6/p/1.http"},
		},
		{
			"cargo",
			[]string{
				".cargo/credentials.toml=secret", ".cargo/registry/src/r/a/lib.rs=x", ".cargo/registry/cache/r/a.crate=x",
				".cargo/registry/index/r/.cache/ob/je/objects=index", ".cargo/git/db/g/HEAD=ref", ".cargo/git/db/g/objects/aa/bb=x",
			},
			[]string{
				"cargo/registry/cache/r/a.crate -> ~/.cargo/registry/cache/r/a.crate", "cargo/registry/index/r/.cache/ob/je/objects=index",
				"cargo/git/db/g/HEAD=ref", "cargo/git/db/g/objects/info/alternates=~/.cargo/git/db/g/objects\n",
			},
		},
		{"go", []string{".config/go/env=GOPROXY=https://a", "go/pkg/mod/cache/download/m/@v/v1.zip=x"}, nil},
		{"go", []string{"go/pkg/mod/cache/download/m/@v/v1.zip=x"}, []string{"go/pkg/mod/cache/download/m/@v/v1.zip -> ~/go/pkg/mod/cache/download/m/@v/v1.zip"}},
		{
			"go",
			[]string{".config/go/env=GOPROXY=https://a\nGOPRIVATE=m", "go/pkg/mod/cache/download/m/@v/v1.zip=x", "go/pkg/mod/cache/download/m/@v/list=v1"},
			[]string{"go/pkg/mod/cache/download/m/@v/v1.zip -> ~/go/pkg/mod/cache/download/m/@v/v1.zip"},
		},
		{"npm", []string{".npmrc=cache = ~/n", "n/_cacache/index-v5/k=entry"}, []string{"npm/_cacache/index-v5/k=entry"}},
		{"go npm pip uv cargo", nil, nil},
	} {
		t.Run(test.command, func(t *testing.T) {
			c := newCache(t)
			create(t, c.Home, test.host...)
			seed(t, c, test.command)
			expect(t, c, c.Dir, test.want...)
			expect(t, c, c.Home, test.host...)
		})
	}
}

func TestSeedsOnlyTheToolsInUse(t *testing.T) {
	for script, wanted := range map[string]bool{
		"npm": true, "/usr/bin/npx": true, "cd x&&npm ci": true, "pnpm; (npm ci)": true,
		"pnpm i": false, "cat .npmrc npm-debug.log npm/x": false,
		"if true; then CI=1 timeout -k 1 5m npm i; fi": true, "# it's here\nbash -lc 'npm ci'": true,
		"echo npm install": false, "grep -r npx . # npm i": false, `git commit -m "fix; npm install"`: false,
		"which npm": false, "npm --version": false, "npm cache clean --force": false,
	} {
		c := newNpmCache(t)
		seed(t, c, "sh", "-c", script)
		if _, err := os.Lstat(c.Dir + "/npm"); (err == nil) != wanted {
			t.Errorf("%q: seeded = %v", script, err == nil)
		}
	}
	c, project := newNpmCache(t), t.TempDir()
	create(t, project, "package.json={}")
	c.Seed(t.Context(), new(Progress), []string{t.TempDir(), project}, []string{"make"})
	expect(t, c, c.Dir, npmIndex+"=entry", npmLink)
}

func TestTheMirrorReturnsAfterNpmCacheClean(t *testing.T) {
	c := newNpmCache(t)
	seed(t, c, "npm", "install")
	must(t, os.RemoveAll(c.Dir+"/npm/_cacache"))
	create(t, c.Dir, "npm/_cacache/tmp/") // As by an install in the same run.
	seed(t, c, "npm", "install")
	expect(t, c, c.Dir, npmIndex+"=entry", npmLink)
}

func TestALockFileNarrowsTheMirror(t *testing.T) {
	c, project := newNpmCache(t), t.TempDir()
	locked := "npm/_cacache/content-v2/sha512/00/00/" + strings.Repeat("0", 124)
	create(t, c.Home, "."+locked+"=tarball")
	create(t, project, "package.json={}", npmLock+`={"a": "sha512-../..", "integrity": "sha512-`+strings.Repeat("A", 86)+`=="}`)
	c.Seed(t.Context(), new(Progress), []string{project}, []string{"npm", "ci"})
	expect(t, c, c.Dir, locked+" -> ~/."+locked)
	c.Seed(t.Context(), new(Progress), []string{project}, []string{"npm", "install", "other"})
	expect(t, c, c.Dir, locked+" -> ~/."+locked, npmIndex+"=entry", npmLink)

	c.Dir = t.TempDir()
	must(t, os.Remove(project+"/"+npmLock))
	must(t, syscall.Mkfifo(project+"/"+npmLock, 0o600))
	c.Seed(t.Context(), new(Progress), []string{project}, []string{"npm", "ci"})
	expect(t, c, c.Dir)
}

func TestFollowsTheHost(t *testing.T) {
	c := newNpmCache(t)
	seed(t, c, "npm")
	create(t, c.Dir, "npm/_cacache/content-v2/own=mine")
	create(t, c.Home, "."+npmIndex+"=newer")
	touch(t, c.Home, "."+npmIndex)
	seed(t, c, "npm") // The stamp is the same, so nothing is looked at.
	expect(t, c, c.Dir, npmIndex+"=entry", npmLink, "npm/_cacache/content-v2/own=mine")

	touch(t, c.Home, ".npm/_cacache/tmp")
	seed(t, c, "npm")
	expect(t, c, c.Dir, npmIndex+"=newer", npmLink, "npm/_cacache/content-v2/own=mine")

	must(t, os.RemoveAll(c.Home+"/.npm"))
	seed(t, c, "npm")
	expect(t, c, c.Dir, npmIndex+"=newer", "npm/_cacache/content-v2/own=mine")
}

func TestWheelsAreWholeOrAbsent(t *testing.T) {
	c := newCache(t)
	deep := ".cache/uv/archive-v0/deep"
	for range maxDepth {
		deep += "/d"
	}
	create(t, c.Home, ".cache/uv/archive-v0/w/p/a.py=x", ".cache/uv/archive-v0/deep/a.py=x", deep+"/b.py=x")
	create(t, c.Dir, "uv/archive-v0/own/a.py=mine")
	if warnings := c.Seed(t.Context(), new(Progress), nil, []string{"uv"}); len(warnings) != 1 {
		t.Errorf("warnings: %q", warnings)
	}
	expect(t, c, c.Dir, "uv/archive-v0/own/a.py=mine", "uv/archive-v0/w/p/a.py -> ~/.cache/uv/archive-v0/w/p/a.py")

	must(t, os.RemoveAll(c.Home+"/.cache"))
	seed(t, c, "uv")
	if left, _ := filepath.Glob(c.Dir + "/uv/archive-v0/*"); len(left) != 1 || filepath.Base(left[0]) != "own" {
		t.Errorf("wheels left: %q", left)
	}
}

func TestResumesAfterAKill(t *testing.T) {
	c := newNpmCache(t)
	create(t, c.Dir, stagingDir+"/half=ent", "npm/_cacache/index-v5/")
	seed(t, c, "npm")
	expect(t, c, c.Dir, npmIndex+"=entry", npmLink)
	expect(t, c, c.Dir+"/"+stagingDir)
}

func TestParallelRunsEachSeeAWholeMirror(t *testing.T) {
	c := newCache(t)
	const entries = 200
	for i := range entries {
		create(t, c.Home, fmt.Sprintf(".npm/_cacache/index-v5/%d/key=entry", i))
	}
	var runs sync.WaitGroup
	for range 64 {
		runs.Go(func() {
			seed(t, c, "npm")
			if found, _ := filepath.Glob(c.Dir + "/npm/_cacache/index-v5/*/key"); len(found) != entries {
				t.Errorf("%d entries of %d", len(found), entries)
			}
		})
	}
	runs.Wait()
}

// Every name that Seed touches is in turn a link out of the cache, and a FIFO.
func TestHostileCache(t *testing.T) {
	for _, name := range []string{
		stateDir, stagingDir, trashDir, "npm/_cacache/" + stateDir, "npm/_cacache/" + stateDir + "/npm", "cargo", configForAll,
		"npm", "npm/_cacache", "npm/_cacache/index-v5/aa", npmIndex, npmContent,
	} {
		for _, trap := range []string{"folder", "file", "absent", "fifo"} {
			c, outside := newNpmCache(t), t.TempDir()
			create(t, c.Home, ".cargo/config.toml=")
			touch(t, c.Home, "."+npmIndex)
			create(t, outside, "folder/canary=alive", "file=alive")
			if trap == "fifo" {
				create(t, c.Dir, filepath.Dir(name)+"/")
				must(t, syscall.Mkfifo(c.Dir+"/"+name, 0o600))
			} else {
				create(t, c.Dir, name+" -> "+outside+"/"+trap)
			}
			c.Seed(t.Context(), new(Progress), nil, []string{"npm"})
			expect(t, c, outside, "folder/canary=alive", "file=alive")
		}
	}
}

func TestCopiesNoSecretFromTheHost(t *testing.T) {
	c := newNpmCache(t)
	create(t, c.Home, ".ssh/id=secret", ".npm/_cacache/index-v5/hidden/key=secret",
		".npm/_cacache/index-v5/file -> "+c.Home+"/.ssh/id", ".npm/_cacache/index-v5/folder -> ../../../.ssh")
	must(t, syscall.Mkfifo(c.Home+"/.npm/_cacache/index-v5/fifo", 0o600))
	c.Hidden = []string{c.Home + "/.npm/_cacache/index-v5/hidden"}
	seed(t, c, "npm")
	expect(t, c, c.Dir, npmIndex+"=entry", npmLink)

	c = newNpmCache(t)
	c.Hidden = []string{c.Home}
	seed(t, c, "npm")
	expect(t, c, c.Dir)
}

func TestCargoReadsItsSettingsOnce(t *testing.T) {
	c := newCache(t)
	const target = " -> ~/.cargo/config.toml"
	for _, test := range []struct {
		config, workspace, inside string
		want                      []string
	}{
		{"a = 'b'", c.Home + "/p", "/cache", []string{configForAll + target}},
		{"a = ['b']", c.Home + "/p", "/cache", []string{configForInstall + target}},
		{"a = ['b']", "/srv/p", "/cache", []string{configForAll + target}},
		{"a = ['b']", c.Home + "/p", c.Home + "/cache", nil},
	} {
		create(t, c.Home, ".cargo/config.toml="+test.config)
		c.Inside = test.inside
		c.Seed(t.Context(), new(Progress), []string{test.workspace}, []string{"make"})
		expect(t, c, c.Dir, test.want...)
	}
}

// Only a run that got the lock clears what a killed one left.
func TestSeedGetsItsLockWhileTheCacheIsInUse(t *testing.T) {
	c := Cache{Dir: t.TempDir(), Home: t.TempDir()}
	leftover := c.Dir + "/" + stagingDir + "/leftover"
	inUse, err := os.Open(c.Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer inUse.Close()
	if err := errors.Join(syscall.Flock(int(inUse.Fd()), syscall.LOCK_SH), os.MkdirAll(leftover, 0o700), os.Mkdir(c.Home+"/.cargo", 0o700)); err != nil {
		t.Fatal(err)
	}
	warnings := c.Seed(t.Context(), new(Progress), nil, []string{"cargo"})
	if _, err := os.Stat(leftover); !errors.Is(err, fs.ErrNotExist) || warnings != nil {
		t.Errorf("the leftover: %v; warnings: %q", err, warnings)
	}
}

// endsAfter is a context that ends once Seed has come so far.
type endsAfter struct {
	context.Context
	progress *Progress
	entries  int64
}

func (c endsAfter) Err() error {
	if c.progress.entries.Load() >= c.entries {
		return context.Canceled
	}
	return nil
}

func TestCancelledSeedStopsAndResumes(t *testing.T) {
	c := newCache(t)
	create(t, c.Home, ".cache/pip/http/a=", ".cache/pip/http/b=", ".cache/pip/http/c=")
	mirrored := func() int {
		entries, err := os.ReadDir(c.Dir + "/pip/http")
		must(t, err)
		return len(entries)
	}
	var progress Progress
	if warnings := c.Seed(endsAfter{t.Context(), &progress, 2}, &progress, nil, []string{"pip"}); warnings != nil || mirrored() != 1 {
		t.Fatalf("%d files were mirrored; warnings: %q", mirrored(), warnings)
	}
	if got := progress.String(); got != "preparing the private pip cache: 2 entries so far" {
		t.Error(got)
	}
	if c.Seed(t.Context(), &progress, nil, []string{"pip"}); mirrored() != 3 {
		t.Errorf("the next run mirrored %d files", mirrored())
	}
}
