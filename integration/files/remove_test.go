//go:build linux

package files_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestRemove(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("mkdir dir; touch file dir/kept; mkfifo fifo; ln -s absent dangling")
	w.Run("rm", "dir").Refused("it is a folder", "-r")
	w.Run("rm", "-r", "dir/.").Refused("ends in .")
	for _, path := range []string{"file", "file", "fifo", "dangling", "absent/deeper", "dir/kept/below"} {
		w.Run("rm", path).OK().Prints("").Quiet()
	}
	lists(w, ".", "dir")
	lists(w, "dir", "kept")
}

func TestRemoveFollowsNoLink(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host(`mkdir -p tree/a/b kept; touch tree/a/b/file kept/file "$OUTSIDE/file"
		ln -s "$OUTSIDE" tree/a/out; ln -s ../kept tree/in; ln -s kept link; ln -s "$OUTSIDE" out`)
	w.Run("rm", "-r", "link/").Refused("not a folder")
	for _, path := range []string{"tree/", "link", "out"} {
		w.Run("rm", "-r", "--write", w.Outside, path).OK()
	}
	lists(w, ".", "kept")
	lists(w, "kept", "file")
	lists(w, w.Outside, "file")
}

func TestRemoveLeavesAGuardedTreeUntouched(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("mkdir -p tree/deep tre; touch tree/a tree/deep/guarded tree/z")
	for _, flag := range []string{"--read", "--hide"} {
		w.Run("rm", "-r", flag, "tree/deep/guarded", "tree").Exits(65).Says("tree/deep/guarded")
	}
	w.Run("rm", "-r", ".").Exits(65).Says("top of a mount")
	w.Run("rm", "-r", "--mount", "tree:/data:rw", "/data").Exits(65).Says("top of a mount")
	lists(w, "tree", "a", "deep", "z")
	w.Run("rm", "-r", "--hide", "tree/deep/guarded", "tre").OK()
	w.Run("rm", "--recursive", "tree").OK()
	lists(w, ".")
}

func TestRemoveStopsAtTheHostsMount(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Finish(w.OnOtherHost(`mkdir -p tree/disk; mount -t tmpfs none tree/disk; touch tree/disk/file
		"$@" || echo "exit $?"; ls tree/disk; exit`, "rm", "-r", "tree")).OK().Prints("exit 65\nfile\n")
}
