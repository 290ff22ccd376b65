//go:build linux

package git

import (
	"strings"
	"testing"
)

func TestScriptsIn(t *testing.T) {
	for line, want := range map[string]string{ // A guess has a question mark.
		"git-lfs clean -- %f":            "",
		"!vim README.md docs/a >out/b":   "",
		"sh -c 'make all'":               "",
		"$HOME/bin/x":                    "~/bin/x",
		"$TOOLS/x":                       "",
		"/a b/c":                         "/a b/c? /a?",
		"cd t && ./c":                    "./c? t/./c?",
		"!uv run t.py package.json":      "run? t.py?",
		"python3 -m a.b":                 "a.py? a/__init__.py? a/b.py? a/b/__init__.py? a/b/__main__.py?",
		"./tools/watch --fast":           "./tools/watch",
		"'my tools/x' a/b":               "my tools/x",
		"tools/x|cat":                    "tools/x",
		"cat | tools/x":                  "tools/x?",
		"!f() { cd a && tools/x; }; f":   "tools/x? a/tools/x?",
		"sh -ec 'tools/x --clean %f'":    "tools/x?",
		"bash -o pipefail tools/x":       "pipefail? tools/x?",
		"env A=1 python3 -u strip.py %f": "strip.py?",
		".venv/bin/python -m strip":      ".venv/bin/python strip.py? strip/__init__.py? strip/__main__.py?",

		`"$(git rev-parse --show-toplevel)/tools/x"`: "./tools/x",
	} {
		var got []string
		for _, s := range scriptsIn(line) {
			got = append(got, s.name+map[bool]string{false: "?"}[s.certain])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
