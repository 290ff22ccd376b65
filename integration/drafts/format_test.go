//go:build linux

package drafts_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

// restoreVersion1 puts back a store that the first release with drafts wrote. Neither it nor testdata/v1 may ever change.
func (w world) restoreVersion1() (store string) {
	w.Host(`mkdir gone remade made; echo 1 | tee edited gone/file >remade/old; touch -d @86400 */*; echo 2 >applied; ln -s ../applied 'made/a b%'`)
	store = fmt.Sprintf("%s/.local/state/airlock/workspaces/%.16x", w.Home, sha256.Sum256([]byte(w.Workspace)))
	rig.Must(w.T, os.CopyFS(store, os.DirFS("testdata/v1")))
	for _, name := range []string{"history/000000001/journal.json", "drafts/old/draft.json", "drafts/old/0/base.json"} {
		w.Write(store+"/"+name, os.Expand(w.Read(store+"/"+name), func(variable string) string {
			if variable == "WORKSPACE" {
				return w.Workspace
			}
			return strings.TrimSpace(w.Host("stat -c %i " + variable))
		}))
	}
	// A checkout cannot hold these.
	upper := store + "/drafts/old/0/upper/"
	w.Write(upper+"caf\xe9", "2\n")
	rig.Must(w.T, unix.Mknod(upper+"gone", unix.S_IFCHR, 0))
	rig.Must(w.T, unix.Setxattr(upper+"remade", "user.overlay.opaque", []byte("y"), 0))
	return store
}

func TestVersion1OpensWhole(t *testing.T) {
	w := newWorld(t, "")
	w.restoreVersion1()
	const describe = "find . -mindepth 1 | LC_ALL=C sort | tr '\\n' ' '; cat applied edited"
	const drafted = "./applied ./caf\xe9 ./edited ./made ./made/a b% ./remade ./remade/new 2\n2\n"
	w.Run("draft", "list").OK().Shows("old  idle  2026-12-")
	w.Sh(describe, "--draft", "old").OK().Prints(drafted)
	w.Run("draft", "apply", "old").OK()
	w.same(w.Host(describe), drafted)
	w.Run("undo").OK()
	w.Run("undo").OK()
	w.same(w.Host(describe+" deleted"), "./applied ./deleted ./edited ./gone ./gone/file ./remade ./remade/old 1\n1\n1\n")
}

func TestAnUnknownOrDamagedDraftIsRefusedAndKept(t *testing.T) {
	w := newWorld(t, "")
	file := w.restoreVersion1() + "/drafts/old/draft.json"
	for text, cause := range map[string]string{`{"version": 1000, "roots": {}}`: "has format 1000", `{"vers`: "is damaged", `{"version": 1, "roots": []}`: "is damaged"} {
		w.Write(file, text)
		w.Sh("true", "--draft", "old").Refused(cause)
		w.Run("draft", "apply", "old").Refused(cause)
		w.Run("draft", "list").Refused(cause)
		w.same(w.Read(file), text)
	}
	w.Run("draft", "discard", "old").OK()
}
