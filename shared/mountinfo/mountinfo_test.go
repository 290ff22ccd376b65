//go:build linux

package mountinfo

import (
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	got := parse(`22 1 8:1 / / rw,relatime shared:1 master:2 - ext4 /dev/sda1 ro
23 22 0:5 /a\040-\040b /mnt/\011\012\134040 ro - fuse.sshfs  rw
`)
	want := []Mount{
		{ID: "22", Device: "8:1", Root: "/", Point: "/", Type: "ext4"},
		{ID: "23", Device: "0:5", Root: "/a - b", Point: "/mnt/\t\n\\040", Type: "fuse.sshfs", ReadOnly: true},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestThisNamespace(t *testing.T) {
	table, err := Read()
	if err != nil || !slices.ContainsFunc(table, func(m Mount) bool { return m.Point == "/proc" && m.Type == "proc" }) {
		t.Errorf("no /proc in %+v: %v", table, err)
	}
	dir := t.TempDir()
	if !IsWritable(dir) || IsWritable(dir+"/missing") {
		t.Error("only the folder that exists should be writable")
	}
	if readOnly, err := IsReadOnly(dir + "/missing"); readOnly || err == nil {
		t.Errorf("a missing path gave %v, %v", readOnly, err)
	}
}
