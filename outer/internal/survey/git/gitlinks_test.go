//go:build linux

package git

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/outer/internal/gitfile/gittest"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

const withGitlinks = `git init -q; mkdir in out; for n in $(seq 300); do echo $n >in/$n; done; touch out/a; git add .; git commit -qm one
	link() { git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$1; }
	link in/sub; link out/sub; git commit -qm two
`

func TestGitlinks(t *testing.T) {
	for script, want := range map[string]string{
		"":                                   "in/sub out/sub",
		"git update-index --index-version 4": "in/sub out/sub",
		"git config splitIndex.maxPercentChange 100; git update-index --split-index; link in/new; echo >in/1; git add in/1; link in/99": "in/99 in/new in/sub out/sub",
		"git sparse-checkout set in":                "in/sub out/sub",
		"git sparse-checkout set --sparse-index in": "in/sub out/", // Newer versions do not fold a folder that has one.
		"echo junk >.git/index":                     "",
	} {
		dir := gittest.TempDir(t)
		gittest.Shell(t, dir, withGitlinks+script)
		f := Finder{Look: new(hostfs.Reader)}
		got := strings.Join(f.gitlinks(dir+"/.git", nil), " ")
		if err := f.Look.Err(); err != nil || got != want && got != want+"sub" {
			t.Errorf("%s: got %q, %v; want %q", script, got, err, want)
		}
	}
}

func TestHalfAnIndexIsAFailure(t *testing.T) {
	dir := gittest.TempDir(t)
	gittest.Shell(t, dir, withGitlinks+"truncate -s 999 .git/index")
	f := Finder{Look: new(hostfs.Reader)}
	if f.gitlinks(dir+"/.git", nil); f.Look.Err() == nil {
		t.Fatal("no failure")
	}
}

func TestTracked(t *testing.T) {
	dir := gittest.TempDir(t)
	gittest.Shell(t, dir, withGitlinks)
	got, err := Tracked([]string{dir + "/in/1", dir + "/in/none", dir + "/out", dir + "/o"})
	if want := []string{dir + "/in/1", dir + "/out"}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func TestMemoFollowsTheFile(t *testing.T) {
	dir := gittest.TempDir(t)
	memo, look, parsed := Memo{Dir: dir + "/memo"}, new(hostfs.Reader), 0
	firstByte := func() string {
		return memo.derive(look, look.Lookup(dir+"/file"), "test", func(file io.Reader) ([]string, error) {
			parsed++
			text, err := io.ReadAll(file)
			return []string{string(text[:1])}, err
		})[0]
	}
	for round, letter := range []string{"a", "b"} {
		// The same inode, size and mtime each time.
		if err := os.WriteFile(dir+"/file", []byte(strings.Repeat(letter, worthRemembering)), 0o600); err != nil {
			t.Fatal(err)
		}
		gittest.Shell(t, dir, "touch -d 2020-01-01 file")
		for !isSettled(look.Lookup(dir + "/file")) {
			time.Sleep(time.Millisecond)
		}
		if got := firstByte() + firstByte(); got != letter+letter || parsed != round+1 {
			t.Fatalf("got %q after parsing %d times", got, parsed)
		}
	}
	gittest.Shell(t, dir, "truncate -s -1 memo/*")
	if firstByte() != "b" || parsed != 3 {
		t.Fatal("a memo that was cut short was believed")
	}
}
