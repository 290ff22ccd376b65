//go:build linux

package stayup_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestAReportFollowsNoLinkOfASandbox(t *testing.T) {
	t.Parallel()
	b := started(t)
	victim := b.Write(b.Outside+"/victim", "precious")
	b.exec(`ln -s "$OUTSIDE/victim" report.json; ln -s "$OUTSIDE" out`).OK()
	b.Run("stop", "box").OK()
	for _, forgotten := range []bool{false, true} {
		if forgotten {
			b.Env = append(b.Env, "XDG_CACHE_HOME="+b.Root+"/another-state")
		}
		for _, name := range []string{b.Path("report.json"), b.Path("out/victim")} {
			for _, args := range [][]string{
				{"exec", "box", "--report", name, "--", "true"},
				{"exec", "box", "--report", name, "--workspace", b.Home},
				{"run", "--report", name, "--workspace", b.Home, "--no-such-flag"},
				{"run", "--report", name, "--workspace", b.Home, "--", "true"},
			} {
				if b.Run(args...).Refused("a sandbox could have made the symlink"); b.Read(victim) != "precious" {
					t.Fatalf("%q wrote %q", args, b.Read(victim))
				}
			}
		}
	}
}

func TestAReportFollowsALinkAtTheTopOfHome(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host(`ln -s "$OUTSIDE" ~/reports`)
	w.Sh("true", "--report", w.Home+"/reports/last.json").OK()
	if report := w.Read(w.Outside + "/last.json"); !strings.Contains(report, `"started":true`) {
		t.Errorf("the report is %q", report)
	}
}
