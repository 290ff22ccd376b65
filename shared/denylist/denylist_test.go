package denylist

import (
	"errors"
	"path"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/airlock/airlock/shared/fault"
)

func TestKnownPaths(t *testing.T) {
	for name, want := range map[string]bool{
		"/run/docker.sock": true, "/var/run/docker.sock": true, "/run/user/4242/bus": true, "/home/u/.docker/run/docker.sock": true,
		"/sent/by/outer": true, "/run/bus": false, "/run/user/me/bus": false, "/run/user//bus": false, "/varrun/docker.sock": false,
		"/run/docker.sock/": false, "/x/../run/docker.sock": false, "/etc/passwd": false,
	} {
		value, _ := Encode([]string{name})
		if _, err := Decode(value, []string{"/sent/by/outer"}); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEncodeRefusesWhatJSONWouldChange(t *testing.T) {
	if value, err := Encode([]string{"/run/\xff"}); !errors.Is(err, fault.SocketUnresolved) {
		t.Errorf("got %q, %v", value, err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "[]", "null", "[null]", `["/run/docker.sock"]`, `["/\ud800/.docker/run/docker.sock"]`, "[\"/\xff/.docker/run/docker.sock\"]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		paths, err := Decode(value, nil)
		if err != nil {
			if !errors.Is(err, fault.HandoffInvalid) {
				t.Fatal(err)
			}
			return
		}
		again, _ := Encode(paths)
		same, err := Decode(again, nil)
		odd := func(p string) bool {
			return !path.IsAbs(p) || p != path.Clean(p) || slices.Contains([]rune(p), utf8.RuneError)
		}
		if err != nil || !slices.Equal(paths, same) || !utf8.ValidString(value) || slices.ContainsFunc(paths, odd) {
			t.Fatalf("%q was accepted as %q", value, paths)
		}
	})
}
