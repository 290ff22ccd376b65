//go:build linux

package selftest

import (
	"strings"
	"testing"
)

// A misspelt act fails on the host too, so its promise would only be reported as untested.
func TestPromisesUseKnownActsAndVariables(t *testing.T) {
	c, err := newCanaries("/tmp") // t.TempDir is too long for a socket's name.
	defer c.close()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range promises {
		for _, act := range []string{p.act, p.earlier} {
			if args := c.expand(act); act != "" && (acts()[args[0]] == nil || strings.Contains(strings.Join(args, " "), "$")) {
				t.Errorf("%s: %q", p.name, args)
			}
		}
	}
}
