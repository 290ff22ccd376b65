//go:build linux

package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

func TestReaderTakesOnlyAbsenceForAbsence(t *testing.T) {
	for errno, refused := range map[unix.Errno]bool{
		unix.ENOENT: false, unix.ENOTDIR: false,
		unix.EACCES: true, unix.EIO: true, unix.EWOULDBLOCK: true, unix.EMFILE: true, unix.ELOOP: true, unix.ESTALE: true,
	} {
		var look Reader
		look.Fail("/first", errno)
		look.Lstat("/") // A later success must not clear it.
		if got := errors.As(look.Err(), new(*fault.Error)); got != refused {
			t.Errorf("%v: got %v", errno, look.Err())
		}
	}
}

func TestReaderPassesOverWhatIsOutOfReach(t *testing.T) {
	look := Reader{OutOfReach: func(name string) bool { return name == "/theirs" }}
	if look.Fail("/theirs", unix.EACCES); look.Err() != nil {
		t.Fatal(look.Err())
	}
	if look.Fail("/mine", unix.EACCES); look.Err() == nil {
		t.Fatal("a folder that a sandbox could open again counts as absent")
	}
}

// errcheck lets a blank name through, and that is how a failure to look becomes "absent".
func TestNobodyDiscardsAnErrorOfThisPackage(t *testing.T) {
	discards := regexp.MustCompile(`(^|\s)_ :?= hostfs\.`)
	err := filepath.WalkDir("../..", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".go" {
			return err
		}
		text, err := os.ReadFile(name)
		for line := range strings.Lines(string(text)) {
			if discards.MatchString(line) {
				t.Errorf("%s: %s", name, strings.TrimSpace(line))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
