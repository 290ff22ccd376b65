//go:build linux

package glob

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock/airlock/shared/fault"
)

const nobody = 65534

// unprivileged makes modes count for the rest of a test that runs as root.
func unprivileged(t *testing.T, root string) {
	if os.Geteuid() != 0 {
		return
	}
	must(t, os.Chmod(filepath.Dir(root), 0o755), syscall.Seteuid(nobody))
	t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
}

func TestFoldersThatCannotBeListed(t *testing.T) {
	for _, test := range []struct {
		name       string
		own        bool
		mode       os.FileMode
		glob, want string
	}{
		{"own and closed", true, 0o000, "**/.env", "locked/"},
		{"own and closed, by name", true, 0o000, "locked/sub/.env", "locked/"},
		{"own and only readable", true, 0o400, "**/.env", "locked/"},
		{"own and only searchable", true, 0o100, "**/.env", "locked/"},
		{"own and only searchable, by name", true, 0o100, "*/sub/.e*", "locked/sub/.env"},
		{"own but beside the point", true, 0o000, "open/*", ""},
		{"foreign and searchable", false, 0o711, "**/.env", "locked/"},
		{"foreign and closed", false, 0o700, "**/.env", ""},
		{"foreign and only readable", false, 0o744, "**/.env", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			root := tree(t, "locked/sub/.env")
			locked := root + "/locked"
			switch isRoot := os.Geteuid() == 0; {
			case isRoot && test.own:
				must(t, os.Chown(locked, nobody, nobody))
			case !isRoot && !test.own:
				t.Skip("only root can make someone else's folder")
			}
			must(t, os.Chmod(locked, test.mode))
			t.Cleanup(func() { must(t, os.Chmod(locked, 0o755)) })
			unprivileged(t, root)

			if got := found(t, root, Pattern{root, test.glob, true}); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if test.want == "locked/" {
				_, err := Find(t.Context(), []Pattern{{root, test.glob, false}})
				wantRefusal(t, err, fault.SetupFailed, locked)
			} else if got := found(t, root, Pattern{root, test.glob, false}); got != test.want {
				t.Errorf("without Collapse: got %q, want %q", got, test.want)
			}
		})
	}
}

func TestPathsTooLongToMount(t *testing.T) {
	root := tree(t, "")
	confined, err := os.OpenRoot(root)
	must(t, err)
	must(t, confined.MkdirAll(strings.Repeat(strings.Repeat("d", 200)+"/", 30)+".env", 0o755), confined.Close())

	matches, err := Find(t.Context(), []Pattern{{root, "**/.env", true}})
	if err != nil || len(matches) != 1 || !matches[0].Whole {
		t.Fatalf("got %v, %v", matches, err)
	}
	_, err = os.Lstat(matches[0].Path)
	must(t, err)
	_, err = Find(t.Context(), []Pattern{{root, "**/.env", false}})
	wantRefusal(t, err, fault.SetupFailed, "too long")
}
