package plan_test

import (
	"slices"
	"testing"

	"github.com/airlock/airlock/outer/internal/plan"
)

// A command can make a survey miss a guard, by swapping a symlink that leads to it.
func TestOnlyAGrantLiftsAGuard(t *testing.T) {
	base := []plan.Rule{onDir("/", plan.Read, plan.Grant, plan.Profile), onDir("/a/work", plan.Write, plan.Grant, plan.BuiltIn)}
	for _, dir := range []string{"/a/work/dir", "/a/elsewhere"} {
		checkLifts(t, base, dir)
	}
}

func onDir(name string, access plan.Access, effect plan.Effect, rank plan.Rank) plan.Rule {
	return plan.Rule{Source: name, Dest: name, Access: access, Effect: effect, Rank: rank, IsDir: true}
}

func checkLifts(t *testing.T, base []plan.Rule, dir string) {
	t.Helper()
	secret := dir + "/secret"
	running := plan.Build(append(slices.Clone(base), onDir(secret, plan.Hide, plan.Guard, plan.BuiltIn)))

	for name, c := range map[string]struct {
		added plan.Rule
		want  plan.Access
	}{
		"a grant elsewhere":            {onDir("/b", plan.Write, plan.Grant, plan.Caller), plan.Hide},
		"a grant around the workspace": {onDir("/a", plan.Write, plan.Grant, plan.Caller), plan.Hide},
		"a grant of its folder":        {onDir(dir, plan.Write, plan.Grant, plan.Caller), plan.Hide},
		"a new guard around it":        {onDir(dir, plan.Read, plan.Guard, plan.BuiltIn), plan.Hide},
		"a weaker guard on it":         {onDir(secret, plan.Read, plan.Guard, plan.BuiltIn), plan.Hide},
		"a grant of the path":          {onDir(secret, plan.Read, plan.Grant, plan.Caller), plan.Read},
	} {
		change := running.Widen(plan.Widening{
			Before: running, After: plan.Build(append(slices.Clone(base), c.added)), Granted: []string{c.added.Dest},
			Fixed: func(string) bool { return false }, Exists: func(string) bool { return true },
		})
		if got := change.Plan.At(secret).Access; got != c.want {
			t.Errorf("after %s, the access to %s is %v and not %v", name, secret, got, c.want)
		}
		if got := change.Plan.At(c.added.Dest).Access; c.added.Dest != secret && got != c.added.Access {
			t.Errorf("%s gives %v", name, got)
		}
	}
}
