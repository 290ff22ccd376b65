//go:build linux

package survey

import (
	"os"
	"strings"
	"testing"
	"time"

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

func TestOnlyAnOldFolderKeepsItsVersion(t *testing.T) {
	old, recent := hostfs.Entry{Changed: 1}, hostfs.Entry{Changed: time.Now().Add(time.Hour).UnixNano()}
	twin := hostfs.Entry{Changed: 1, ID: hostfs.ID{Inode: 2}}
	if !versionOf(old).same(versionOf(old)) || versionOf(old).same(versionOf(twin)) || versionOf(recent).same(versionOf(recent)) {
		t.Error("a version must hold for an old folder, and for no other")
	}
}
