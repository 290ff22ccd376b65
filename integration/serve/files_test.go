//go:build linux

package serve

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

type entry struct {
	Name, Type string
	Exact      []byte `json:"name_base64"`
	Size       int
}

func TestFiles(t *testing.T) {
	c := connect(t)
	c.Write(".env", "secret")
	box, name, content := c.start(object{"hide": ".env"}), raw("dir/\xff"), random(3*window+5)
	c.call("files.write", object{"sandbox": box, "path": name}).feed(content).end().ok(nil)
	equal(t, "written", c.Read("dir/\xff") == string(content), true)
	c.call("files.read", object{"sandbox": box, "path": name}).drain().prints(string(content))
	c.call("files.read", object{"sandbox": box, "path": name, "offset": window, "length": 9}).prints(string(content[window:][:9]))
	c.call("files.read", object{"policy": c.policy(nil), "path": name, "length": 0}).prints("")
	c.call("files.read", object{"sandbox": box, "path": name, "timeout": 0.2}).fails("timed-out", "time")
	c.call("files.write", object{"sandbox": box, "path": name}).input("half").notify("cancel", nil).end().fails("cancelled", "cancelled")

	var stat entry
	c.call("files.stat", object{"sandbox": box, "path": name}).ok(&stat)
	equal(t, "stat", fmt.Sprint(string(stat.Exact), stat.Size), fmt.Sprint("\xff", len(content)))
	var flat, deep []entry
	c.call("files.list", object{"sandbox": box, "path": "dir"}).ok(&flat)
	equal(t, "entries", len(flat), 1)
	c.call("files.list", object{"sandbox": box, "path": ".", "recursive": true}).ok(&deep)
	equal(t, "the last entry", string(deep[len(deep)-1].Exact), "dir/\xff")
	var tree struct{ Truncated bool }
	c.call("files.walk", object{"sandbox": box, "path": ".", "limit": 1}).ok(&tree)
	equal(t, "truncated", tree.Truncated, true)

	outside := c.Write(c.Outside+"/file", "host")
	c.call("files.read", object{"sandbox": box, "path": outside}).fails("path-escapes", outside)
	c.call("files.read", object{"sandbox": box, "path": outside, "anywhere": true}).prints("host")
	c.call("files.read", object{"sandbox": box, "path": ".env", "anywhere": true}).fails("path-forbidden", ".env")
	c.call("files.remove", object{"sandbox": box, "path": "dir"}).fails("file-failed", "dir")
	c.call("files.remove", object{"sandbox": box, "path": "dir", "recursive": true}).ok(nil)
	c.call("files.stat", object{"sandbox": box, "path": "dir"}).fails("path-missing", "dir")
}

func TestDrafts(t *testing.T) {
	c := connect(t)
	c.Write("file", "old\n")
	if rig.Current() == rig.OldKernel {
		c.call("start", object{"policy": object{"draft": "d"}}).fails("feature-unavailable", "")
		return
	}
	box, d := c.start(object{"draft": "d"}), object{"name": "d"}
	equal(t, "modified", c.sh(box, `echo new >file; touch "$(printf '\377')"`).exits(0).Changes.Modified, 1)
	c.call("draft.diff", d).shows("-old\n+new\n").ok(nil)
	c.call("draft.apply", d).fails("draft-busy", "d")
	c.call("stop", object{"sandbox": box}).ok(nil)

	var drafts []outer.Draft
	c.call("draft.list", nil).ok(&drafts)
	equal(t, "draft", drafts[0].Name, "d")
	changes := string(c.call("draft.changes", d).ok(nil).answer.Result)
	equal(t, changes, strings.Contains(changes, `"path":"file"`) && strings.Contains(changes, `"path_base64":"/w=="`), true)

	c.Write("file", "the host's\n")
	equal(t, "conflict", c.call("draft.apply", d).fails("conflict", "file").Error.Data.Changes.Conflicts[0], "file")
	c.call("draft.apply", object{"name": "d", "paths": []string{"file"}, "force": true}).ok(nil)
	equal(t, "applied", fmt.Sprint(c.Read("file"), c.Exists("\xff")), "new\nfalse")
	c.call("draft.undo", nil).ok(nil)
	equal(t, "undone", c.Read("file"), "the host's\n")
	c.call("draft.discard", d).ok(nil)
	c.call("draft.diff", d).fails("draft-missing", "d")
}
