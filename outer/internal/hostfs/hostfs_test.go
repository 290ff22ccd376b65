//go:build linux

package hostfs

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func tree(t *testing.T) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	sh(t, root, `mkdir -p d/e; echo x >d/f; mkfifo fifo; truncate -s 1048577 big
		ln -s d/e rel; ln -s "$(pwd -P)/rel" abs; ln -s gone dangling; ln -s loop loop`)
	return root + "/"
}

func TestLookup(t *testing.T) {
	root := tree(t)
	for _, c := range []struct {
		name, path string
		exists     bool
		links      []string
	}{
		{"d//./f", "d/f", true, nil},
		{"d/e/../f", "d/f", true, nil},
		{"rel/", "d/e", true, []string{root + "rel"}},
		{"abs/../f", "d/f", true, []string{root + "abs", root + "rel"}},
		{"gone/x", "gone/x", false, nil},
		{"gone/../rel", "d/e", true, []string{root + "rel"}},
		{"dangling/x", "gone/x", false, []string{root + "dangling"}},
		{"d/f/x", "d/f/x", false, nil},
	} {
		for _, lookup := range []func(string) (Entry, error){Lookup, walk} {
			if got, err := lookup(root + c.name); err != nil || got.Path != root+c.path || got.Exists != c.exists || !slices.Equal(got.Links, c.links) {
				t.Errorf("%s: got %+v, %v", c.name, got, err)
			}
		}
	}
	if _, err := Lookup(root + "loop"); err != unix.ELOOP {
		t.Errorf("a loop: got %v", err)
	}
}

func TestOpenFollowsNoLink(t *testing.T) {
	root := tree(t)
	for _, c := range []struct {
		name  string
		flags int
		want  error
	}{
		{"/", unix.O_RDONLY, nil},
		{root + "d/f", unix.O_RDONLY, nil},
		{root + "d/new", unix.O_WRONLY | unix.O_CREAT, nil},
		{root + "gone/x", unix.O_PATH, unix.ENOENT},
		{root + "d/f/x", unix.O_PATH, unix.ENOTDIR},
		{root + "rel", unix.O_PATH, unix.ELOOP},
		{root + "rel", unix.O_RDONLY, unix.ELOOP},
		{root + "rel", unix.O_PATH | unix.O_DIRECTORY, unix.ELOOP},
		{root + "abs/x", unix.O_WRONLY | unix.O_CREAT, unix.ELOOP},
		{root + "dangling", unix.O_WRONLY | unix.O_CREAT, unix.ELOOP},
	} {
		for how, open := range map[string]func(string, int) (int, error){"Open": Open, "openStepwise": openStepwise} {
			fd, err := open(c.name, c.flags)
			if err != c.want || err == nil && !StillNames(c.name, fd) {
				t.Errorf("%s(%s, %#x): got %v, want %v", how, c.name, c.flags, err, c.want)
			}
			Close(fd)
		}
	}
}

func TestReadSmall(t *testing.T) {
	root := tree(t)
	for name, want := range map[string]error{"d/f": nil, "fifo": unix.EINVAL, "d": unix.EINVAL, "big": unix.EFBIG, "rel": unix.ELOOP} {
		if text, err := ReadSmall(root + name); err != want || err == nil && string(text) != "x\n" {
			t.Errorf("%s: got %q, %v, want %v", name, text, err, want)
		}
	}
}

func TestVerifyTellsAnotherObject(t *testing.T) {
	for change, want := range map[string]error{
		"touch d/e/x; chmod 700 d/e": nil,
		"rmdir d/e":                  fault.PathVanished,
		"rmdir d/e; mkdir d/e":       fault.PathReplaced,
		"mv d c; ln -s c d":          fault.PathReplaced,
	} {
		root := tree(t)
		dir, err := os.Open(root + "d/e")
		if err != nil {
			t.Fatal(err)
		}
		pin, err := PinOf(int(dir.Fd()), root+"d/e")
		if err = errors.Join(err, dir.Close()); err != nil {
			t.Fatal(err)
		}
		sh(t, root, change)
		pins := Pins{}
		if err := pins.Verify(pin, true); !errors.Is(err, want) {
			t.Errorf("after %s: got %v, want %v", change, err, want)
		}
		pins.Close()
	}
}

func TestAdoptTellsAnotherObject(t *testing.T) {
	for change, want := range map[string]error{"touch d/e/x": nil, "rmdir d/e; mkdir d/e": fault.PathReplaced} {
		for _, pinnedToo := range []bool{false, true} {
			root, early, pins := tree(t), Pins{}, Pins{}
			_, err := early.Open(root+"d/e", false)
			if sh(t, root, change); pinnedToo && err == nil {
				_, err = pins.Open(root+"d/e", false)
			}
			if err = cmp.Or(err, pins.Adopt(early)); !errors.Is(err, want) || len(pins) != 1 {
				t.Errorf("after %s: got %v, want %v", change, err, want)
			}
			early.Close()
			pins.Close()
		}
	}
}
