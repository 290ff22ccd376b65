//go:build linux

package git

import (
	"os"
	"strings"
	"testing"
)

var configs = []string{
	"[alias]\n\tup = \"!f() { \\\n  b=$1; \\\n  [ -n \\\"$b\\\" ] || b=main; \\\n }; f\"\n[a] b = c\\",
	"[core]\n\thooksPath = .husky/_\n",
	"\uFEFF[Core]\r\n\tHOOKSPATH = \"a b\" ; comment\r\n",
	"[core] hooksPath = x\n[a][include] path = y # z\n",
	"[user]\n\tname = caf\xe9 \xc3\xa0\n[include]\n\tpath = \xff\x85\n",
	"[includeIf \"gitdir:~/a]b/\"] path = ../c\n",
	"[branch.Trunk]\n\tremote = .\n",
	"[a]\n\tb = one \\\n[include] path = no\n\tc = \"#\\\"\\\\\"\n",
	"[a]\n\tb = c # \\\n[include] path = yes\n",
	"# comment\nlost = 1\n[a]\n\tb = c",
	"[submodule \"a.b/c\"]\n\turl = ./x\n\tempty =\n",
}

func TestConfigAgreesWithGit(t *testing.T) {
	dir := tempDir(t)
	for _, text := range configs {
		if err := os.WriteFile(dir+"/config", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		want := strings.TrimPrefix(shell(t, dir, "git config -z -f config --list"), "lost\n1\x00")
		settings, err := parseConfig(strings.NewReader(text))
		got := ""
		for _, s := range settings {
			got += s.Key + "\n" + s.Value + "\x00"
		}
		if err != nil || got != want {
			t.Errorf("%q: %v\ngot  %q\nwant %q", text, err, got, want)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	for _, text := range configs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := parseConfig(strings.NewReader(text))
		for _, s := range settings {
			if err == nil && (!strings.Contains(s.Key, ".") || strings.Contains(s.Key+s.Value, "\x00")) {
				t.Fatalf("a setting that git cannot have: %q", s)
			}
		}
	})
}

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
