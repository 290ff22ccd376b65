//go:build linux

package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

func TestAMemoOfWorktreesMissesNoChange(t *testing.T) {
	common, err := filepath.EvalSymlinks(t.TempDir())
	data := func(i int) string { return fmt.Sprint(common, "/worktrees/", i) }
	for i := range manyWorktrees {
		err = errors.Join(err, os.MkdirAll(data(i), 0o700), os.WriteFile(data(i)+"/gitdir", []byte("/one/.git\n"), 0o600))
	}
	memo := Memo{Dir: t.TempDir()}
	read := func(memo Memo) (listings []listing) {
		for _, w := range NestedIn(new(hostfs.Reader), memo, common).worktrees {
			listings = append(listings, w.listing)
		}
		return listings
	}
	for name, change := range map[string]func() error{
		"none":      func() error { return err },
		"a link":    func() error { return os.Symlink("/", data(1)+"/index") },
		"a config":  func() error { return os.WriteFile(data(2)+"/config.worktree", nil, 0o600) },
		"a pointer": func() error { return os.WriteFile(data(3)+"/gitdir", []byte("/two/.git\n"), 0o600) },
	} {
		for tries := 0; len(memo.recallListings(common)) < manyWorktrees; tries++ {
			if read(memo); tries == 500 {
				t.Fatal("they were never remembered")
			}
			time.Sleep(10 * time.Millisecond) // Until their times have settled.
		}
		if err := change(); err != nil {
			t.Fatal(err)
		}
		if got, want := read(memo), read(Memo{}); !slices.Equal(got, want) {
			t.Errorf("after %s: got %q, want %q", name, got, want)
		}
	}
}
