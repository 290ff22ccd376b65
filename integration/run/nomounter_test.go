//go:build linux

package run_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// withoutMounter runs a script in a user namespace of its own, where only
// bubblewrap can make another: the limit is zero until $BWRAP raises it.
func withoutMounter(w *rig.World, bwrap, script string) rig.Result {
	cmd := w.Program("unshare", "--map-root-user", "sh", "-ec", "echo 0 >/proc/sys/user/max_user_namespaces\n"+script)
	cmd.Env = append(cmd.Env, "BWRAP="+bwrap)
	return w.Finish(cmd)
}

func TestStartDoesWithoutAFailingMounter(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	bwrap := wrapper(t, w, "bwrap", `[ "$1" = --help ] || echo 100 >/proc/sys/user/max_user_namespaces`)
	w.Host("git init -q . && mkdir pkg")
	w.Dir = w.Path("pkg")

	// The mounter would have held a symlink there.
	const check = `-- sh -c 'touch made; test -e .git && ! test -L .git && ! git init -q . 2>/dev/null && ! rm -r .git 2>/dev/null && echo guarded'`
	withoutMounter(w, bwrap, `airlock --bwrap "$BWRAP" `+check).OK().Quiet().Prints("guarded\n")
	withoutMounter(w, bwrap, `airlock start --bwrap "$BWRAP" box; trap 'airlock stop box' EXIT; airlock exec box `+check).OK().Shows("guarded\n")
	withoutMounter(w, bwrap, `airlock doctor --bwrap "$BWRAP"`).OK()
	if !w.Exists("pkg/made") || w.Exists("pkg/.git") {
		t.Errorf("the workspace holds: %s", w.Host("ls -A"))
	}

	// No plan can hold a .git that is a symlink without the mounter.
	w.Dir = w.Workspace
	w.Host("mv .git real && ln -s real .git")
	withoutMounter(w, bwrap, `airlock --bwrap "$BWRAP" -- echo started`).Refused("cannot hold it in place")
}

func TestRootWithNoNewPrivilegesHasTheMounter(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	rig.Need(t, "unshare", "setpriv")
	w := rig.New(t)
	w.Finish(w.Program("unshare", "--map-root-user", "setpriv", "--no-new-privs", "airlock", "--home", "private", "--", "id", "-u")).OK().Prints("0\n")
}
