//go:build linux

package glob

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

type fataler interface{ Fatal(...any) }

func must(t fataler, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// tree builds "file folder/ link->target" in a new folder, and returns its canonical path.
func tree(t testing.TB, spec string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for entry := range strings.FieldsSeq(spec) {
		name, target, link := strings.Cut(entry, "->")
		path := root + "/" + name
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if link {
			must(t, os.Symlink(target, path))
		} else if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(path, nil, 0o644))
		}
	}
	return root
}

// many repeats a spec with a number in it.
func many(n int, format string) string {
	var spec strings.Builder
	for i := range n {
		fmt.Fprintf(&spec, format+" ", i)
	}
	return spec.String()
}

// found runs Find and writes the matches as "file link@ whole/".
func found(t *testing.T, root string, patterns ...Pattern) string {
	t.Helper()
	matches, err := Find(t.Context(), patterns)
	must(t, err)
	var names []string
	for _, m := range matches {
		name, err := filepath.Rel(root, m.Path)
		must(t, err)
		if m.Link {
			name += "@"
		}
		if m.Whole {
			name += "/"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func wantRefusal(t *testing.T, err error, code fault.Code, part string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want %s with %q", err, code, part)
	}
}

func TestHasMeta(t *testing.T) {
	for pattern, want := range map[string]bool{"a/*": true, "?": true, "[a]": true, "{a,b}": true, `a\b],}`: false, "": false} {
		if HasMeta(pattern) != want {
			t.Errorf("HasMeta(%q) is not %v", pattern, want)
		}
	}
}

func TestFind(t *testing.T) {
	root := tree(t, ".env a/.env a/b/.env/.env a/k.pem c/\xff.pem c/[id] c/x,y loop->. link.pem->a/k.pem")
	for glob, want := range map[string]string{
		"**/.env":              ".env a/.env a/b/.env",
		"**/**/.env/":          ".env a/.env a/b/.env",
		"**/*.pem":             "a/k.pem c/\xff.pem link.pem@",
		"*":                    ".env a c link.pem@ loop@",
		"*/.env":               "a/.env",
		"loop/*":               "",
		"a/**":                 "a",
		"**":                   ".",
		"./a//b":               "a/b",
		"a***":                 "a",
		"{a/b,{c,a/b}}":        "a/b c",
		"{a,a/b}":              "a",
		"c/?.pem":              "c/\xff.pem",
		"c/\xfe.pem":           "",
		`c\/\[id\]`:            "c/[id]",
		"c/{x[,}]y,[][]id[]]}": "c/[id] c/x,y",
		"[!a]":                 "c",
	} {
		if got := found(t, root, Pattern{Base: root, Glob: glob}); got != want {
			t.Errorf("%q matches %q, want %q", glob, got, want)
		}
	}
	if got := found(t, root, Pattern{Base: root + "/missing", Glob: "**"}, Pattern{Base: root + "/.env", Glob: "*"}); got != "" {
		t.Errorf("a base that is no folder matches %q", got)
	}
}

func TestBaseIsLiteral(t *testing.T) {
	root := tree(t, "[a]/x a/x")
	if got := found(t, root, Pattern{Base: root + "/[a]", Glob: "*"}); got != "[a]/x" {
		t.Errorf("got %q", got)
	}
}

func TestFindRefuses(t *testing.T) {
	root := tree(t, "a/x link->a")
	for _, test := range []struct {
		base, glob string
		code       fault.Code
		want       string
	}{
		{root, "[a", fault.PolicyInvalid, root + "/[a"},
		{root, "{a", fault.PolicyInvalid, "no partner"},
		{root, `a\`, fault.PolicyInvalid, "ends in"},
		{root, "*/../x", fault.PolicyInvalid, ".. cannot"},
		{root, "{/a,b}", fault.PolicyInvalid, "starts with /"},
		{"a", "*", fault.PolicyInvalid, "absolute"},
		{"/proc", "*", fault.PolicyInvalid, "never searched"},
		{root, strings.Repeat("{a,b}", 40), fault.LimitExceeded, "1,024"},
		{root, strings.Repeat("a", 5000), fault.LimitExceeded, "4,096"},
		{root + "/link", "*", fault.PathReplaced, "symlink"},
	} {
		_, err := Find(t.Context(), []Pattern{{Base: test.base, Glob: test.glob}})
		wantRefusal(t, err, test.code, test.want)
	}
}

func TestKernelFoldersAreNotEntered(t *testing.T) {
	if got := found(t, "/", Pattern{Base: "/", Glob: "{proc,sys,dev}/*"}, Pattern{Base: "/", Glob: "pro[c]"}); got != "proc" {
		t.Errorf("got %q", got)
	}
}

func TestEntryLimit(t *testing.T) {
	root := tree(t, many(1200, "big/%d/")+"small/x")
	descriptors := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(open)
	}
	before := descriptors()
	everywhere := []Pattern{{Base: root, Glob: "**/x"}, {Base: root + "/big", Glob: "**/y"}}
	_, err := find(t.Context(), everywhere, 1202)
	wantRefusal(t, err, fault.LimitExceeded, "1,202 entries")
	_, err = find(t.Context(), everywhere, 10)
	wantRefusal(t, err, fault.LimitExceeded, "10 entries")
	if _, err := find(t.Context(), everywhere, 1203); err != nil {
		t.Errorf("the patterns do not share one walk: %v", err)
	}
	if _, err := find(t.Context(), []Pattern{{Base: root, Glob: "s*/**/x"}, {Base: root, Glob: "b*/**"}}, 3); err != nil {
		t.Errorf("a folder that cannot match was entered: %v", err)
	}
	if after := descriptors(); after != before {
		t.Errorf("%d descriptors are open, %d were before", after, before)
	}
}

// cancelsLate is a context that ends after it has been asked a number of times.
type cancelsLate struct {
	context.Context
	left int
}

func (c *cancelsLate) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancelStopsTheWalk(t *testing.T) {
	root := tree(t, many(100, "%d/x"))
	ctx := &cancelsLate{t.Context(), 10}
	matches, err := Find(ctx, []Pattern{{Base: root, Glob: "**/x"}})
	if matches != nil || !errors.Is(err, context.Canceled) || ctx.left < -5 {
		t.Errorf("got %v, %v, after %d more checks", matches, err, -ctx.left)
	}
}

func TestTreeChangesDuringTheWalk(t *testing.T) {
	root := tree(t, "in/steady/x in/swapped/ in/link->../out out/x")
	var changing sync.WaitGroup
	stop := make(chan struct{})
	defer changing.Wait()
	defer close(stop)
	changing.Go(func() {
		for {
			select {
			case <-stop:
				return
			default:
			}
			if err := errors.Join(
				unix.Renameat2(unix.AT_FDCWD, root+"/in/swapped", unix.AT_FDCWD, root+"/in/link", unix.RENAME_EXCHANGE),
				os.MkdirAll(root+"/in/brief/a", 0o755), os.RemoveAll(root+"/in/brief"),
			); err != nil {
				t.Error(err)
				return
			}
		}
	})
	for range 1000 {
		if got := found(t, root, Pattern{Base: root + "/in", Glob: "**/x"}); got != "in/steady/x" {
			t.Fatalf("got %q", got)
		}
	}
}

func TestCollapse(t *testing.T) {
	keys := many(50, "keys/a/%d.pem") + many(50, "keys/b/%d.pem")
	for _, test := range []struct{ name, spec, other, want string }{
		{"topmost folder", keys + "mixed/k.pem mixed/x", "", "keys/ mixed/k.pem"},
		{"never the base", keys + "k.pem", "", "k.pem keys/"},
		{"patterns together", keys + "keys/k.key", "", "keys/"},
		{"one stray file", keys + "k.pem keys/x", "", "k.pem keys/a/ keys/b/"},
		{"an empty folder", keys + "k.pem keys/empty/", "", "k.pem keys/a/ keys/b/"},
		{"links stay", keys + "keys/l.pem->/elsewhere", "", "keys/ keys/l.pem@"},
		{"another pattern's match", keys + "keys/k.pem", "*/k.*", "keys/a/ keys/b/ keys/k.pem keys/k.pem"},
	} {
		root := tree(t, test.spec)
		patterns := []Pattern{{root, "**/*.pem", true}, {root, "**/*.key", true}}
		if test.other != "" {
			patterns = append(patterns, Pattern{Base: root, Glob: test.other})
		}
		if got := found(t, root, patterns...); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
	root := tree(t, keys)
	if got := strings.Fields(found(t, root, Pattern{root, "**/*.pem", true})); len(got) != collapseAbove {
		t.Errorf("%d matches were collapsed to %d", collapseAbove, len(got))
	}
}

func TestCrowded(t *testing.T) {
	for spec, want := range map[string][]string{
		"":                    nil,
		many(9, "/%d"):        nil,
		many(9, "/w/keys/%d"): {"/w/keys"},
		many(90, "/w/modules/%d/x") + many(30, "/w/modules/big/%d") + "/w/.env /h/.ssh": {"/w/modules"},
		many(30, "/w/a/x/%d") + many(40, "/w/b/%d") + many(25, "/w/c/%d"):               {"/w/b", "/w/a/x"},
	} {
		if got := Crowded(strings.Fields(spec), 2); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	root := tree(b, many(20, "seed/file%d.js")+"src/.env")
	names, err := os.ReadDir(root + "/seed")
	must(b, err)
	for i := range 10_000 { // 200,000 files; links are quicker to make
		dir := fmt.Sprintf("%s/modules/%d/%d/", root, i/50, i)
		must(b, os.MkdirAll(dir, 0o755))
		for _, name := range names {
			must(b, os.Link(root+"/seed/"+name.Name(), dir+name.Name()))
		}
	}
	for _, glob := range []string{"**/.env", "**/.e[n]v*"} {
		b.Run(glob, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if matches, err := Find(b.Context(), []Pattern{{root, glob, true}}); err != nil || len(matches) != 1 {
					b.Fatal(matches, err)
				}
			}
		})
	}
}
