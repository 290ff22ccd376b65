package credentials

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

func TestVariablesAddStores(t *testing.T) {
	usual := Stores("/home/u", nil)
	if usual[0].Path != "/home/u/.ssh" {
		t.Fatalf("%d stores, starting with %s", len(usual), usual[0].Path)
	}
	for variable, want := range map[string][]string{
		"GNUPGHOME=/g/":                   {"/g"},
		"KUBECONFIG=/a:relative::/b":      {"/a", "/b"},
		"HF_HOME=/home/u":                 {"/home/u/token", "/home/u/stored_tokens"},
		"XDG_STATE_HOME=/s":               {"/s/zsh/history", "/s/bash/history", "/s/nvim/shada"},
		"HISTFILE=/home/u/.histfile":      nil,
		"XDG_CONFIG_HOME=/home/u/.config": nil,
		"GNUPGHOME=relative":              nil,
		"GNUPGHOME=/":                     nil,
		"GNUPGHOME=/home":                 nil,
		"GNUPGHOME=/home/u/x/..":          nil,
		"GIT_CONFIG_GLOBAL=/dev/null":     nil,
	} {
		var added []string
		for _, store := range Stores("/home/u", environ.List{variable}) {
			if !slices.ContainsFunc(usual, func(s Store) bool { return s.Path == store.Path }) {
				added = append(added, store.Path)
			}
		}
		if !slices.Equal(added, want) {
			t.Errorf("%s adds %q, want %q", variable, added, want)
		}
	}
}

func TestNoHome(t *testing.T) {
	if stores := Stores("", environ.List{"NETRC=/n"}); len(stores) != 1 || stores[0].Path != "/n" {
		t.Errorf("got %v", stores)
	}
}

func TestEachPathIsListedOnce(t *testing.T) {
	stores := Stores("/h", nil)
	for i, store := range stores {
		if strings.Contains(filepath.Dir(store.Path), "*") || strings.Count(store.Path, "*") > 1 || store.Path != filepath.Clean(store.Path) || store.IsPattern() && store.Kind == Credentials {
			t.Errorf("%s is malformed", store.Path)
		}
		for j, other := range stores {
			// A layer can mask only a whole name in advance, so a pattern's usual matches are listed beside it.
			usualMatch := other.IsPattern() && !store.IsPattern() && filepath.Dir(store.Path) == filepath.Dir(other.Path) && store.Kind == other.Kind
			if i != j && other.Covers(store.Path) && !usualMatch {
				t.Errorf("%s lies in %s", store.Path, other.Path)
			}
		}
	}
}

func TestDocsListExactlyTheCatalog(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/defaults.md")
	if err != nil {
		t.Fatal(err)
	}
	const header = "| Holds | Path | Also where these point | Without layers |\n|---|---|---|---|\n"
	hidden, redacted, moved := header, header, "| Folder | Also under |\n|---|---|\n"
	for _, p := range &catalog {
		variables := ""
		if p.movedBy != "" {
			variables = "`$" + strings.ReplaceAll(p.movedBy, " ", "`, `$") + "`"
		}
		row := fmt.Sprintf("| %s | `~/%s` | %s | %s |\n", strings.TrimPrefix(p.Exposes, "your "), strings.Join(p.paths, "`, `~/"), variables, [...]string{"stop", "warn", "warn"}[p.Kind])
		if p.Redact == nil {
			hidden += row
		} else {
			redacted += row
		}
	}
	for _, root := range &roots {
		moved += fmt.Sprintf("| `~/%s` | `$%s` |\n", root.path, root.variable)
	}
	for _, table := range []string{hidden, redacted, moved} {
		if !strings.Contains(string(page), "\n"+table+"\n") {
			t.Errorf("docs/defaults.md must have this table:\n%s", table)
		}
	}
}

func TestHoldsCheckout(t *testing.T) {
	for path, want := range map[string]bool{
		"/h/.copilot/copilot-worktrees/a/sub": true, "/h/.copilot/repos/a": true,
		"/h/.copilot/repos": false, "/h/.copilot/session-state/a": false, "/h/.ssh/repos/a": false,
	} {
		if got := slices.ContainsFunc(Stores("/h", nil), func(s Store) bool { return s.HoldsCheckout(path) }); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
