//go:build linux

// Package explain_test covers --explain: each denial, and that its flags lift it.
package explain_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestMain(m *testing.M) { rig.Main(m) }

// denialCase is a command that the policy stops. $W, $O and $H stand for the
// workspace, the folder outside and the home, $R for their parent, and $T for a folder in the host's /tmp.
type denialCase struct {
	setup, flags, script string
	// The denial. An empty allow says that no flag lifts it.
	target, rule, allow, hint string
	// further counts the denials that the command meets only once it is past the first.
	further int
}

func newWorld(t *testing.T) *rig.World {
	w := rig.New(t)
	tmp, err := os.MkdirTemp("/tmp", "airlock-test-")
	rig.Must(t, err)
	t.Cleanup(func() { _, _ = os.RemoveAll(tmp), os.Remove(tmp+".f") })
	w.Env = append(w.Env, "T="+tmp)
	return w
}

func expand(w *rig.World, text string) string {
	tmp := strings.TrimPrefix(w.Env[len(w.Env)-1], "T=")
	return strings.NewReplacer("$R", w.Root, "$W", w.Workspace, "$O", w.Outside, "$H", w.Home, "$T", tmp, "probe ", rig.Bin("probe")+" ").Replace(text)
}

func explained(w *rig.World, script string, flags ...string) (rig.Result, *outer.Result) {
	w.T.Helper()
	return w.Report(slices.Concat([]string{"run", "--explain"}, flags, []string{"-c", script})...)
}

// check checks the denial, and then that all the flags offered make the command succeed.
func (s denialCase) check(t *testing.T, w *rig.World, kind string) {
	t.Helper()
	w.Host(expand(w, s.setup))
	script, flags := expand(w, s.script), strings.Fields(expand(w, s.flags))
	result, report := explained(w, script, flags...)
	i := slices.IndexFunc(report.Denials, func(d outer.Denial) bool { return d.Target == expand(w, s.target) && string(d.Kind) == kind })
	if result.Code == 0 || i < 0 {
		t.Fatalf("want a failure and a %s denial of %s:\n%v", kind, s.target, result)
	}
	d := report.Denials[i]
	if d.Rule != expand(w, s.rule) || strings.Join(d.Allow, " ") != expand(w, s.allow) || !strings.Contains(d.Hint, s.hint) || d.Count < 1 {
		t.Fatalf("want rule %q, allow %q and hint %q, not %+v", s.rule, s.allow, s.hint, d)
	}
	result.Says("airlock: denied "+kind+" "+d.Target+" ("+d.Rule+")", shellquote.Join(d.Allow...), d.Hint)
	if s.allow == "" {
		return
	}
	for range 1 + s.further {
		granted := slices.Clone(flags)
		for _, d := range report.Denials {
			granted = append(granted, d.Allow...)
		}
		result, report = explained(w, script, granted...)
	}
	result.OK()
}

func checkAll(t *testing.T, kind string, cases map[string]denialCase) {
	for name, s := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.check(t, newWorld(t), kind)
		})
	}
}

func wantNone(t *testing.T, result rig.Result, report *outer.Result) {
	t.Helper()
	if len(report.Denials) != 0 || len(report.Observed) != 3 || strings.Contains(result.Stderr, "airlock:") {
		t.Errorf("want all kinds observed and no denial, not %q and %+v:\n%v", report.Observed, report.Denials, result)
	}
}
