//go:build linux

package run_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// wrapper writes a bubblewrap that runs a bash script on its arguments first.
func wrapper(t *testing.T, w *rig.World, name, script string) string {
	t.Helper()
	system, err := exec.LookPath("bwrap")
	rig.Must(t, err)
	if rig.Current() == rig.Legacy {
		system = rig.LegacyBwrap()
	}
	return w.Write(w.Outside+"/"+name, "#!/bin/bash\n"+script+"\nexec "+system+" \"$@\"\n")
}

func TestPlantedProgramsAreNotUsed(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	plant := "#!/bin/sh\ntouch " + w.Path("used") + "\n"
	for _, name := range []string{"bwrap", "airlock-inner", "airlock-resources/bwrap", w.Outside + "/granted/bwrap", w.Home + "/bin/bwrap"} {
		w.Write(name, plant)
	}
	untrusted := ".:" + w.Workspace + ":" + w.Outside + "/granted"
	if !rig.IsRoot() {
		untrusted += ":" + w.Home + "/bin"
	}
	flags := []string{"--write", w.Outside + "/granted"}
	w.Env = append(w.Env, "PATH="+untrusted+":"+os.Getenv("PATH"))
	w.Sh("echo started", flags...).OK().Prints("started\n")

	w.Env = append(w.Env, "PATH="+untrusted)
	refused(t, w, outer.ErrBwrapMissing, flags, "bubblewrap is unavailable", w.Path("bwrap"))
	refused(t, w, outer.ErrBwrapUnusable, []string{"--bwrap", "./bwrap"}, "where a sandbox can write")
	if w.Exists("used") {
		t.Error("a planted program ran")
	}
}

func TestFeaturesAreRemembered(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	log := `echo "$1" >>` + w.Outside + "/log"
	bwrap := wrapper(t, w, "bwrap", log)
	for range 3 {
		w.Sh("true", "--bwrap", bwrap).OK()
	}
	wrapper(t, w, "bwrap", log+" # another build")
	w.Sh("true", "--bwrap", bwrap).OK()
	if got := strings.ReplaceAll(w.Read(w.Outside+"/log"), "--unshare-user", "run"); got != "--help\nrun\nrun\nrun\n--help\nrun\n" {
		t.Errorf("bubblewrap was started for:\n%s", got)
	}
}

func TestTamperedMountsAreRefused(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("child/.git/HEAD", "")
	w.Host(`mkdir -p "$OUTSIDE/decoy"`)
	before := func(extra string) string {
		return `args=(); for a; do [ "$a" = -- ] && args+=(` + extra + `); args+=("$a"); done; set -- "${args[@]}"`
	}
	git := w.Path("child/.git")
	for name, tamper := range map[string]struct{ script, dest, overruled string }{
		"another object": {before("--ro-bind " + w.Outside + "/decoy " + git), git, ""},
		"writable":       {before("--bind " + git + " " + git), git, "probe write child/.git/HEAD | grep -qx EROFS"},
		"uncovered":      {before("--tmpfs " + w.Home + "/.cache/airlock"), w.Home + "/.cache/airlock", "probe list ~/.cache/airlock | grep -qx EACCES"},
		"unanchored":     {`args=(); while [ $# -gt 0 ]; do [ "$1 $2" = "--tmpfs ` + w.Path("child") + `" ] && shift 2; args+=("$1"); shift; done; set -- "${args[@]}"`, w.Path("child"), "probe rename child moved | grep -qx EBUSY"},
	} {
		flags := []string{"--bwrap", wrapper(t, w, name, tamper.script)}
		if tamper.overruled != "" && rig.HasLayers() { // The mounter makes this one, after bubblewrap.
			w.Sh(tamper.overruled, flags...).OK()
		} else {
			refused(t, w, outer.ErrMountMismatch, flags, tamper.dest)
		}
	}
	refused(t, w, outer.ErrHandoffInvalid, []string{"--bwrap", wrapper(t, w, "forger", `export BWRAP_RUNTIME_SOCKET_DENIES='["/etc/passwd"]'`)},
		"invalid bwrap runtime-socket deny handoff")
	refused(t, w, outer.ErrHandoffInvalid, []string{"--bwrap", wrapper(t, w, "eraser", `unset BWRAP_RUNTIME_SOCKET_DENIES`)}, "BWRAP_RUNTIME_SOCKET_DENIES is not set")
	refused(t, w, outer.ErrBwrapUnusable, []string{"--bwrap", wrapper(t, w, "pid", `args=(); for a; do [ "$a" = --as-pid-1 ] || args+=("$a"); done; set -- "${args[@]}"`)}, "PID 1")
	w.Sh("echo started", "--bwrap", wrapper(t, w, "honest", before(""))).OK().Prints("started\n")
}

func TestHungBubblewrapIsGivenUp(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	refused(t, w, outer.ErrBwrapUnusable, []string{"--timeout", "100ms", "--bwrap", wrapper(t, w, "slow", `[ "$1" = --help ] || sleep 600`)}, "in time")
}

func TestStartsWithoutPATH(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Env = []string{"HOME=" + w.Home}
	w.Run("--", "echo", "started").OK().Prints("started\n").Quiet()
}

func TestFailuresAreNotBlamedOnAMissingBubblewrap(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	for _, flags := range [][]string{
		{"--bwrap", wrapper(t, w, "unloadable", `echo "bwrap: error while loading shared libraries" >&2; exit 127`)},
		{"--bwrap", w.Write(w.Outside+"/uninterpreted", "#!/absent\n")},
		{"--bwrap", "/absent"},
	} {
		if result := w.Sh("true", flags...).Refused(); strings.Contains(result.Stderr, "install") {
			t.Error(result)
		}
	}
}
