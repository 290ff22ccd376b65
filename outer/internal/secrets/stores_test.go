package secrets

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/environ"
)

func TestVariablesAddStores(t *testing.T) {
	usual := Stores("/home/u", nil)
	if len(usual) != len(catalog) || usual[0].Path != "/home/u/.ssh" {
		t.Fatalf("%d stores, starting with %s", len(usual), usual[0].Path)
	}
	for variable, want := range map[string][]string{
		"GNUPGHOME=/g/":                   {"/g"},
		"KUBECONFIG=/a:relative::/b":      {"/a", "/b"},
		"CODEX_HOME=/home/u":              {"/home/u/auth.json"},
		"XDG_DATA_HOME=/d":                {"/d/uv/credentials", "/d/keyrings", "/d/kwalletd", "/d/opencode/auth.json"},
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

func TestDocsListEveryStore(t *testing.T) {
	page, err := os.ReadFile("../../../docs/defaults.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range &catalog {
		for _, name := range append([]string{"~/" + p.path}, strings.Fields(p.movedBy)...) {
			if name[0] != '~' {
				name, _, _ = strings.Cut(name, "/")
			}
			if !strings.Contains(string(page), "`"+name+"`") {
				t.Errorf("docs/defaults.md lacks %s", name)
			}
		}
	}
}
