//go:build linux

package survey

import (
	"os"
	"testing"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

func TestAbsenceHoldsOnlyWhileTheFolderIsUnchanged(t *testing.T) {
	dir := t.TempDir()
	store := &UnmaskedStore{folder: listFolder(dir), name: ".aws"}
	stillAbsent := func() bool { return AbsenceCheck{}.StillAbsent(store) }
	if stillAbsent() {
		t.Error("a change time that is so recent proves nothing")
	}

	entry, err := hostfs.Lookup(dir)
	if err != nil {
		t.Fatal(err)
	}
	if store.folder.changed = entry.Changed; !stillAbsent() {
		t.Error("the folder is as it was listed")
	}
	store.folder.changed--
	if stillAbsent() {
		t.Error("the folder has changed since")
	}
	if err := os.Remove(dir); err != nil || stillAbsent() {
		t.Errorf("the folder is gone: %v", err)
	}
}
