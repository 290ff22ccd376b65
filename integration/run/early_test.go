//go:build linux

package run_test

import (
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// counting returns a bubblewrap that notes the id of each of its starts.
func counting(t *testing.T, w *rig.World) string {
	t.Helper()
	rig.OnlyLayers(t)
	return wrapper(t, w, "counting", `[ "$1" = --help ] || echo $$ >>`+w.Write(w.Outside+"/starts", ""))
}

func leavesNoBubblewrap(t *testing.T, w *rig.World) {
	t.Helper()
	for id := range strings.FieldsSeq(w.Read(w.Outside + "/starts")) {
		if pid, _ := strconv.Atoi(id); rig.ProcessState(pid) != "" {
			t.Errorf("bubblewrap %d is still there", pid)
		}
	}
}

func TestTheEarlyBubblewrapServesUsualPolicies(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	bwrap := counting(t, w)
	w.Host("git init -q; git init -q child; mkdir ~/.claude ~/.ssh $OUTSIDE/granted; touch .env .mcp.json file")
	w.Env = append(w.Env, "TOKEN=not-a-real-token")
	for _, flags := range []string{"", "--git commit", "--hide .env --read file", "--write " + w.Outside + "/granted", "--allow-host example.test", "--secret TOKEN@example.test", "--profile strict"} {
		w.Write(w.Outside+"/starts", "")
		w.Sh("! touch .mcp.json .claude/new 2>/dev/null && touch free", append(strings.Fields(flags), "--bwrap", bwrap)...).OK().Quiet()
		if starts(w) != 1 {
			t.Errorf("with %q, bubblewrap was started %d times", flags, starts(w))
		}
	}
}

func TestAWrongGuessIsNotUsed(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	bwrap := counting(t, w)
	w.Host("git init -q; mkdir hooks; ln -s hooks link; git config core.hooksPath link") // Only bubblewrap's line can hold a symlink.
	w.Sh("probe rename link other; probe write hooks/new; probe write free", "--bwrap", bwrap).OK().Quiet().Prints("EBUSY\nEROFS\nok\n")
	if leavesNoBubblewrap(t, w); starts(w) != 2 {
		t.Errorf("bubblewrap was started %d times", starts(w))
	}
}

func TestARefusalByTheSurveyEndsTheEarlyBubblewrap(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	bwrap := counting(t, w)
	w.Sh("touch ran", "--bwrap", bwrap, "--read", w.Home+"/.cache/airlock").Refused("own state")
	if leavesNoBubblewrap(t, w); starts(w) != 1 || w.Exists("ran") {
		t.Errorf("bubblewrap was started %d times", starts(w))
	}
}

func TestARefusedDestinationIsNotCreated(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("mkdir $OUTSIDE/shown ../zz; ln -s ../$(basename $PWD) $OUTSIDE/shown/link")
	dest := path.Dir(w.Workspace) + "/zz"
	w.Sh("true", "--mount", w.Outside+"/shown:"+dest, "--mount", w.Outside+"/shown:"+dest+"/link/made").Refused("is a symlink")
	if w.Exists("made") {
		t.Error("bubblewrap made its mount point in the workspace")
	}
}
