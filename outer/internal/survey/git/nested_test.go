//go:build linux

package git

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

func TestSearchSkipsOnlyWhatTheSuperprojectVouchesFor(t *testing.T) {
	common, err := filepath.EvalSymlinks(t.TempDir())
	for _, dir := range []string{"named", "named/objects/skipped", "planted", "planted/objects/found"} {
		dir = common + "/modules/" + dir
		err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(dir+"/config", nil, 0o600))
	}
	if err = errors.Join(err, os.WriteFile(common+"/config", []byte("[submodule \"named\"]\nurl = x\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	n := NestedIn(new(hostfs.Reader), Memo{}, common)
	slices.Sort(n.Modules)
	want := []string{common + "/modules/named", common + "/modules/planted", common + "/modules/planted/objects/found"}
	if !slices.Equal(n.Modules, want) || n.Incomplete() {
		t.Fatalf("got %q, want %q", n.Modules, want)
	}

	n.listed = MaxEntries - 1
	if n.findModules(common+"/modules", common, maxModuleDepth); !n.Incomplete() {
		t.Fatal("the search went past its budget and did not say so")
	}
}
