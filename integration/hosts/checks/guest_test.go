//go:build linux

package checks_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// Otherwise an update of Debian's could quietly take away what a guest is there to test.
func TestGuestIsAsDescribed(t *testing.T) {
	w := session(t)
	for script, want := range map[string]string{
		"id -u":                 "1000\n",
		"command -v airlock":    "/usr/bin/airlock\n",
		"echo $XDG_RUNTIME_DIR": "/run/user/1000\n",
		"cat /proc/1/comm":      "systemd\n",
		"uname -r":              guest.Linux,
		"bwrap --version":       "bubblewrap " + guest.Bubblewrap,
	} {
		if got := w.Host(script); !strings.HasPrefix(got, want) {
			t.Errorf("%s prints %q, not %q", script, got, want)
		}
	}
	if abi := rig.LandlockABI(); abi != guest.LandlockABI {
		t.Errorf("the Landlock ABI is %d", abi)
	}
	w.Host("mkdir a b merged")
	overlay := w.Finish(w.Program("unshare", "--map-root-user", "--mount", "mount", "-t", "overlay", "-o", "lowerdir=a:b", "overlay", "merged"))
	if (overlay.Code == 0) != guest.Overlays {
		t.Errorf("mounting an overlay: %v", overlay)
	}
	for _, socket := range guest.Sockets {
		w.Finish(w.Program("stat", "-c", "%U %a", filepath.Dir(socket))).Prints("root 711\n")
	}
}

func TestAppArmorProfiles(t *testing.T) {
	w := session(t)
	label := w.Run("--", "cat", "/proc/self/attr/current").OK().Stdout
	if restricted := strings.Contains(label, "unpriv_bwrap"); restricted != slices.Contains(guest.Profiles, "bwrap") {
		t.Errorf("a command runs under %q", label)
	}
	running := w.Start(w.Cmd("-c", "echo ready; exec sleep 600"))
	own, err := os.ReadFile("/proc/" + strconv.Itoa(running.Process.Pid) + "/attr/current")
	rig.Must(t, err)
	if attached := strings.HasPrefix(string(own), "airlock "); attached != slices.Contains(guest.Profiles, "airlock") {
		t.Errorf("airlock runs under %q", own)
	}
}
