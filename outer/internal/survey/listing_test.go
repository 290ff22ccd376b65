//go:build linux

package survey

import (
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
)

func TestAbsenceFollowsTheFolder(t *testing.T) {
	dir := t.TempDir()
	folder := listFolder(dir)
	for _, name := range []string{".aws", ".history*"} {
		store := &UnmaskedStore{Store: credentials.Store{Path: dir + "/" + name}, folder: folder, name: name}
		stillAbsent := func() bool { return AbsenceCheck{}.StillAbsent(store) }
		if err := os.WriteFile(dir+"/other", nil, 0o600); err != nil || !stillAbsent() {
			t.Errorf("%s: another file was taken for it: %v", name, err)
		}
		// So soon after, the folder's time may not change.
		if err := os.WriteFile(dir+"/"+strings.Replace(name, "*", "2", 1), nil, 0o600); err != nil || stillAbsent() {
			t.Errorf("%s was missed: %v", name, err)
		}
	}
}

func TestAnUnchangedFolderIsNotListedAgain(t *testing.T) {
	folder := listFolder(t.TempDir())
	entry, err := hostfs.Lookup(folder.path)
	if folder.changed = entry.Changed; err != nil || folder.current() != folder {
		t.Errorf("it was listed again: %v", err)
	}
	if folder.changed--; folder.current() == folder {
		t.Error("its change was missed")
	}
}
