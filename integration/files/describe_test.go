//go:build linux

package files_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestListPrintsOneNameALine(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, name := range []string{"b", ".a", "dir/inner", "line\nbreak", "\x1b[2J", "\xff", "é"} {
		w.Write(name, "")
	}
	w.Run("ls", ".").OK().Prints("\\x1b[2J\n.a\nb\ndir\nline\\nbreak\né\n\\xff\n").Quiet()
	w.Run("ls", "dir/").OK().Prints("inner\n")
	w.Run("ls", "dir/inner").OK().Prints("inner\n")
}

func TestJSON(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("\xff", "12345")
	w.Host(`umask 022; mkdir empty; echo token >.env; chmod 640 "$(printf '\377')"; ln -s "$(printf '\377')" link; ln -s /etc out
		touch -h -d 2020-01-02T03:04:05.5Z *`)
	const mtime = "2020-01-02T03:04:05.5Z"
	type object = map[string]any
	same := func(got, want object) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}

	var list []object
	rig.Must(t, json.Unmarshal([]byte(w.Run("ls", "--json", "--hide", ".env", ".").OK().Stdout), &list))
	if len(list) != 5 || list[0]["hidden"] != true || list[1]["type"] != "directory" {
		t.Fatalf("got %v", list)
	}
	same(list[3], object{"name": "out", "type": "symlink", "size": 4.0, "mode": "0777", "mtime": mtime, "target": "/etc"})
	same(list[4], object{"name": "\ufffd", "name_base64": "/w==", "type": "file", "size": 5.0, "mode": "0640", "mtime": mtime})
	w.Run("ls", "--json", "empty").OK().Prints("[]\n")

	var info object
	rig.Must(t, json.Unmarshal([]byte(w.Run("stat", "--json", "link").OK().Stdout), &info))
	same(info, object{"name": "link", "type": "file", "size": 5.0, "mode": "0640", "mtime": mtime, "target": "\ufffd", "target_base64": "/w=="})
	w.Run("stat", "link").OK().Prints("file 0640 5 2020-01-02T03:04:05Z link -> \\xff\n")
}
