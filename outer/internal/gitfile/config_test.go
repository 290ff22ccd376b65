package gitfile

import (
	"fmt"
	"math/rand/v2"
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
	"[a]\n\tb = c\n#\x00\n\td = e\n",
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
		if got := listed(settings); err != nil || got != want {
			t.Errorf("%q: %v\ngot  %q\nwant %q", text, err, got, want)
		}
	}
}

// Git lists the settings up to its first error, and so does the parser.
func TestMadeUpConfigsAgreeWithGit(t *testing.T) {
	pieces := []string{
		"[", "]", "[a]", "[B.c]", `[d "E.f"]`, `[g "`, `"]`, "\n", "\n", "\n", "\r\n", "\r", " ", "\t", "\v", "=", "k=", "Key-1 = ", "v", "1", "-", ".",
		`"`, `""`, `" #"`, `\`, "\\\n", `\n`, `\t`, `\b`, `\"`, `\\`, "#", ";", "\xff", "\uFEFF",
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 600)
	for i := range texts {
		texts[i] = []string{"[s]", "[s]\nk=", "[s]k = v"}[i%3]
		for range random.IntN(9) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
		if err := os.WriteFile(fmt.Sprintf("%s/%06d", dir, i), []byte(texts[i]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// Before 2.45, git turns each unquoted blank within a value into a space.
	alike := strings.NewReplacer("\t", " ", "\r", " ").Replace
	answers := strings.Split(gittest.Shell(t, dir, `for f in *; do git config -z -f $f --list 2>/dev/null || printf refused; printf '\1'; done`), "\x01")
	for i, text := range texts {
		settings, err := ParseConfig([]byte(text))
		got := listed(settings)
		if err != nil {
			got += "refused"
		}
		if alike(got) != alike(answers[i]) {
			t.Errorf("%q: %v\ngot  %q\nwant %q", text, err, got, answers[i])
		}
	}
}

// listed is as `git config -z --list` prints them.
func listed(settings Config) (text string) {
	for _, s := range settings {
		if text += s.Key; !s.Bare {
			text += "\n" + s.Value
		}
		text += "\x00"
	}
	return text
}

func TestWhatComesBeforeTheFirstSectionIsNoError(t *testing.T) {
	for text, want := range map[string]string{
		"//registry.example/:_authToken=x\n\x00\x00": "",
		"a = \"\n?\n[b]\nc = d":                      "b.c\nd\x00",
		"a = \\\n[b]\nc = d":                         "",
		// To go back after the error would take hours.
		strings.Repeat("a=\\\n", 1<<20) + "\"\n[b]\nc": "b.c\x00",
	} {
		if settings, err := ParseConfig([]byte(text)); err != nil || listed(settings) != want {
			t.Errorf("%.40q: got %q, %v", text, listed(settings), err)
		}
	}
}

func TestAConfigErrorNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"[a]\r\nb = \"c\r\nd = e\r\n": "line 2 has no closing quote",
		"[a]\nb = c \\\n\\q\n":        "line 3 has an unknown escape",
		"\n[a\n":                      "line 2 has a malformed section header",
		"[a]\nb = c\x00d\n":           "line 2 has a NUL byte in its setting",
	} {
		if _, err := ParseConfig([]byte(text)); err == nil || err.Error() != want {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestASmallConfigCannotTakeGigabytes(t *testing.T) {
	text := `[a "` + strings.Repeat("x", 1<<16) + "\"]\n" + strings.Repeat("b\n", 1<<14)
	if settings, err := ParseConfig([]byte(text)); err == nil || !strings.Contains(err.Error(), "too many settings") || len(settings) > 200 {
		t.Errorf("got %d settings, %v", len(settings), err)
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
