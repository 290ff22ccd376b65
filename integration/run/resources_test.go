//go:build linux

package run_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestLowDescriptorLimit(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for i := range 300 {
		w.Write(fmt.Sprintf("r%d/.git/HEAD", i), "")
	}
	limited := func(limit string) rig.Result {
		script := "ulimit -n " + limit + `; exec airlock "$@"`
		return w.Finish(w.Program("sh", append([]string{"-ec", script, "sh"}, rig.Args("-c", "probe write r299/.git/HEAD")...)...))
	}
	limited("1024").OK().Prints("EROFS\n")
	for _, limit := range []string{"256", "128"} {
		if result := limited(limit).Refused("open files", "ulimit -n"); strings.Contains(result.Stderr, "bubblewrap") {
			t.Error(result)
		}
	}
}

// onFullDisk runs airlock in a new workspace, on a disk that has the home too
// and was filled after the script before. The workspace holds the file big.
func onFullDisk(w *rig.World, before string, args ...string) rig.Result {
	w.T.Helper()
	return w.Finish(w.OnOtherHost(`mount -t tmpfs -o size=1m,nr_inodes=64 none "$OUTSIDE"
		cd "$OUTSIDE"; mkdir home old new; export HOME="$OUTSIDE/home"; touch new/big
		(cd old; `+before+`)
		cat /dev/zero >new/big 2>/dev/null || true
		i=0; while touch filler$i 2>/dev/null; do i=$((i+1)); done
		cd new`, args...))
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	const used = `airlock -- true`
	kept := "/home/.cache/airlock/caches/"
	if rig.HasLayers() {
		kept = "/home/.cache/airlock/layers/"
	}
	onFullDisk(w, used, "-c", `rm big; ls; echo "${GOCACHE-none}"`).OK().Prints("none\n").Says("no private tool caches", w.Outside+kept)
	onFullDisk(w, used, "rm", "big").OK()
	onFullDisk(w, "cd ../new; "+used, "--", "rm", "big").OK().Quiet()
	onFullDisk(w, used, "--hide", "big", "--", "true").Refused(w.Outside+"/home/.cache/airlock/masks/", "no space left", "free some space")
}
