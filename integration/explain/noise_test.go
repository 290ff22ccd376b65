//go:build linux

package explain_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestOwnFolderInTmpIsNoDenial(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Host(expand(w, "mkdir $T/v1; touch $T/v1/a $T/v1/b $T.f"))
	// As a cache is used: look for an entry, make the folders from the deepest, look again, write.
	result, report := explained(w, expand(w, `probe read $T/v1/a; probe mkdir $T/v2; mkdir -p $T/v1 $T/v2; probe read $T/v1/b
		probe write $T/v1/a; probe read $T.f; probe write $T.f`))
	wantNone(t, result.OK().Prints("ENOENT\nENOENT\nENOENT\nok\nENOENT\nok\n"), report)
}

func TestNodesCompileCacheIsNoDenial(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node24")
	w := newWorld(t)
	w.Write("main.js", "require('./library.js'); require('fs').mkdirSync(process.env.OUTSIDE + '/installed')")
	w.Write("library.js", "exports.a = 1")
	script := expand(w, "NODE_COMPILE_CACHE=$T/cache node24 main.js")
	w.Host(script + expand(w, "; rmdir $O/installed; test -n \"$(find $T/cache -type f)\""))
	result, report := explained(w, script)
	if result.Exits(1); len(report.Denials) != 1 || report.Denials[0].Target != w.Outside+"/installed" {
		t.Errorf("want the one real denial, not %+v", report.Denials)
	}
}

func TestLinesAreGroupedWithWritesFirst(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Host("mkdir ~/.aws; cd ~/.aws; touch $(seq 100 199)")
	result, report := explained(w, expand(w, `exec 2>&-; for i in $(seq 100 199); do true <~/.aws/$i; done; probe write $O/f`))
	want := expand(w, "airlock: denied write $O/f (profile workspace); allow with --write $O\n"+
		"airlock: denied read $H/.aws/100 (credential store), and 99 more in that folder; allow the first with --read $H/.aws/100; allowing it would expose your AWS credentials\n")
	if result.Stderr != want || len(report.Denials) != 101 || report.Denials[0].Kind != "write" {
		t.Errorf("want 101 denials, not %d, and\n%s%v", len(report.Denials), want, result)
	}
}

func TestNewEntryInHomeNeedsNoGrantOfHome(t *testing.T) {
	t.Parallel()
	for create, script := range map[string]string{"mkdir": "mkdir -p ~/.tool/cache", "touch": "echo >~/.tool"} {
		w := newWorld(t)
		result, report := explained(w, script)
		step := create + " " + w.Home + "/.tool"
		result.Says("run " + step + " on the host, then allow with --write " + w.Home + "/.tool\n")
		if len(report.Denials) != 1 || len(report.Denials[0].Allow) != 0 || strings.Count(result.Stderr, "--write") != 1 {
			t.Errorf("got %+v:\n%v", report.Denials, result)
		}
		w.Host(step)
		w.Sh(script, "--write", w.Home+"/.tool").OK()
	}
}
