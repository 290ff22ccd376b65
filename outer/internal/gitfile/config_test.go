package gitfile

import (
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/gitfile/gittest"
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
	dir := t.TempDir()
	for _, text := range configs {
		if err := os.WriteFile(dir+"/config", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		want := strings.TrimPrefix(gittest.Shell(t, dir, "git config -z -f config --list"), "lost\n1\x00")
		settings, err := ParseConfig([]byte(text))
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
		settings, err := ParseConfig([]byte(text))
		for _, s := range settings {
			if err == nil && (!strings.Contains(s.Key, ".") || strings.Contains(s.Key+s.Value, "\x00")) {
				t.Fatalf("a setting that git cannot have: %+v", s)
			}
		}
	})
}
