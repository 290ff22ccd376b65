//go:build linux

package drafts_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// operations returns a script of n random ones, on so few names that they often meet. Each prints its result.
func operations(r *rand.Rand, n int) string {
	name := func() string {
		parts := make([]string, 1+r.IntN(5)/2)
		for i := range parts {
			parts[i] = string("abc"[r.IntN(3)])
		}
		return strings.Join(parts, "/")
	}
	var script strings.Builder
	for range n {
		a, b := name(), name()
		choices := []string{
			"probe mkdir " + a, "mkdir -p " + a, "mkdir -p " + a, "probe write " + a, "probe write " + a, fmt.Sprint("test -d ", a, " || seq ", r.IntN(3), " | tee ", a),
			"probe truncate " + a, "probe remove " + a, "rm -rf " + a, "probe rename " + a + " " + b, "probe rename " + a + " " + b, "cp -PT " + a + " " + b,
			"ln -sT " + b + " " + a, "touch -c " + a, "chmod " + []string{"700", "755", "500", "300", "640", "0", "1777"}[r.IntN(7)] + " " + a,
		}
		fmt.Fprintf(&script, "{ %s; } 2>/dev/null || echo failed\n", choices[r.IntN(len(choices))])
	}
	return script.String()
}

func TestApplyGivesWhatADirectRunDoesAndUndoWhatWasThere(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 15))
			start := "mkdir tree; cd tree; " + operations(r, 60)
			w := newWorld(t, start+"cd $OUTSIDE; "+start)
			if seed%2 == 1 {
				w.onOtherFilesystem()
			}
			var before []string
			for range 2 {
				tree := w.tree()
				for range 2 {
					script := "cd tree; " + operations(r, 25)
					t.Log(script)
					w.same(w.in(script).OK().Quiet().Stdout, w.Sh(script, "--workspace", w.Outside).OK().Stdout)
				}
				w.same(w.tree(), tree)
				if changes := w.changes(); len(changes) > 1 { // Some first, and then the rest.
					w.apply(changes[r.IntN(len(changes))].Path).OK().Quiet()
					before, tree = append(before, tree), w.tree()
				}
				if w.Run("draft", "list").OK().Stdout != "" {
					w.apply().OK().Quiet()
				}
				if w.same(w.tree(), treeOf(t, w.Outside)); w.tree() != tree {
					before = append(before, tree)
				}
			}
			for i := len(before) - 1; i >= 0; i-- {
				w.Run("undo").OK().Quiet()
				w.same(w.tree(), before[i])
			}
		})
	}
}
