//go:build linux

package survey

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAbsenceHoldsOnlyWhileTheFolderIsUnchanged(t *testing.T) {
	dir := t.TempDir()
	store := &UnmaskedStore{folder: listFolder(dir), name: ".aws"}
	stillAbsent := func() bool { return AbsenceCheck{}.StillAbsent(store) }
	if stillAbsent() {
		t.Error("a change time that is so recent proves nothing")
	}

	var st unix.Stat_t
	if err := unix.Stat(dir, &st); err != nil {
		t.Fatal(err)
	}
	if store.folder.changed = st.Ctim; !stillAbsent() {
		t.Error("the folder is as it was listed")
	}
	store.folder.changed.Sec--
	if stillAbsent() {
		t.Error("the folder has changed since")
	}
	if err := os.Remove(dir); err != nil || stillAbsent() {
		t.Errorf("the folder is gone: %v", err)
	}
}
