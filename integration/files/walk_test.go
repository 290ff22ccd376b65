//go:build linux

package files_test

import (
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestReadRange(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("file", "0123\xff56789")
	const hole = 1 << 40 // too long to read through
	sparse, err := os.Create(w.Path("sparse"))
	rig.Must(t, err)
	_, err = sparse.WriteAt([]byte("end"), hole)
	rig.Must(t, errors.Join(err, sparse.Close()))
	files := start(w).Files()
	for _, c := range []struct {
		path           string
		offset, length int64
		want           string
	}{
		{"file", 0, -1, "0123\xff56789"}, {"file", 3, 3, "3\xff5"}, {"file", 8, -5, "89"}, {"file", 8, math.MaxInt64, "89"},
		{"file", 2, 0, ""}, {"file", 11, 1, ""}, {"file", math.MaxInt64 - 1, 9, ""}, {"sparse", hole - 1, -1, "\x00end"},
	} {
		var got strings.Builder
		if err := files.ReadRange(t.Context(), c.path, c.offset, c.length, &got); err != nil || got.String() != c.want {
			t.Errorf("%+v: got %q, %v", c, got.String(), err)
		}
	}
	if err := files.ReadRange(t.Context(), "file", -1, 1, io.Discard); !errors.Is(err, outer.ErrPolicyInvalid) {
		t.Errorf("a negative offset: got %v", err)
	}
	outside := w.Write(w.Outside+"/file", "data")
	if err := files.ReadRange(t.Context(), outside, 1, 1, io.Discard); !errors.Is(err, outer.ErrPathEscapes) {
		t.Errorf("a file outside: got %v", err)
	}
	files.Anywhere = true
	rig.Must(t, files.ReadRange(t.Context(), "/etc/passwd", 1, 1, io.Discard))
}

// walked returns the names in a tree, with a mark on what is hidden, unreadable or left out.
func walked(t *testing.T, files *outer.Files, path string, limits outer.WalkLimits) string {
	t.Helper()
	tree, err := files.Walk(t.Context(), path, limits)
	rig.Must(t, err)
	var names []string
	for _, info := range tree.Entries {
		if info.Hidden {
			info.Name += "(hidden)"
		} else if info.Unreadable {
			info.Name += "(unreadable)"
		}
		names = append(names, info.Name)
	}
	if tree.Truncated {
		names = append(names, "...")
	}
	return strings.Join(names, " ")
}

func TestWalk(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, name := range []string{"a/b/\xff", "a/c", "keys/key", "z"} {
		w.Write(name, "")
	}
	w.Host(`mkdir -p hollow/empty; ln -s .. a/loop; ln -s "$OUTSIDE" out; touch "$OUTSIDE/file"`)
	p := w.Policy()
	p.Hide = []string{w.Path("keys")}
	files := outer.FilesOf(p)
	for _, c := range []struct {
		path   string
		limits outer.WalkLimits
		want   string
	}{
		{".", outer.WalkLimits{}, "a a/b a/b/\xff a/c a/loop hollow hollow/empty keys(hidden) out z"},
		{".", outer.WalkLimits{Depth: 1}, "a hollow keys(hidden) out z ..."},
		{"hollow", outer.WalkLimits{Depth: 1}, "empty"},
		{"a/", outer.WalkLimits{Entries: 4}, "b b/\xff c loop"},
		{"a", outer.WalkLimits{Entries: 3}, "b b/\xff c ..."},
		{"hollow/empty", outer.WalkLimits{}, ""},
		{"a/c", outer.WalkLimits{}, "c"},
	} {
		if got := walked(t, files, c.path, c.limits); got != c.want {
			t.Errorf("%s under %+v: got %q, want %q", c.path, c.limits, got, c.want)
		}
	}
	for path, want := range map[string]outer.Code{"out": outer.ErrPathEscapes, "keys": outer.ErrPathForbidden, "absent": outer.ErrPathMissing} {
		if _, err := files.Walk(t.Context(), path, outer.WalkLimits{}); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
	if _, err := files.Walk(t.Context(), ".", outer.WalkLimits{Depth: -1}); !errors.Is(err, outer.ErrPolicyInvalid) {
		t.Errorf("a negative limit: got %v", err)
	}
}

func TestWalkGoesOnPastAnUnreadableFolder(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	if rig.IsRoot() {
		t.Skip("the ordinary user's pass covers this")
	}
	w.Host(`mkdir -p a/in b/in c/in; chmod 0 a; chmod 400 b`)
	if got, want := walked(t, outer.FilesOf(w.Policy()), ".", outer.WalkLimits{}), "a(unreadable) b(unreadable) c c/in"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWalkIsBoundedWhateverItsLimits(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	files := start(w).Files()
	rig.Must(t, os.MkdirAll(w.Path(strings.Repeat("d/", 300)), 0o755))
	tree, err := files.Walk(t.Context(), ".", outer.WalkLimits{Depth: math.MaxInt, Entries: math.MaxInt})
	if err != nil || len(tree.Entries) != 256 || !tree.Truncated {
		t.Errorf("got %d entries, truncated: %v, %v", len(tree.Entries), tree.Truncated, err)
	}
}
