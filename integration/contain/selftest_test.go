//go:build linux

package contain_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

type finding struct{ Name, Result, Detail string }

// The promises that only some hosts and policies can show.
var (
	needCaches = []string{"cache-write", "cache-shared", "state-in-cache"}
	needLayers = append([]string{"store-replaced", "store-created"}, needCaches...)
)

func selftest(t *testing.T, w *rig.World, code int, flags ...string) map[string]finding {
	t.Helper()
	var out struct {
		OK     bool
		Checks []finding
	}
	result := w.Run(append([]string{"selftest", "--json"}, flags...)...).Exits(code)
	rig.Must(t, json.Unmarshal([]byte(result.Stdout), &out))
	if out.OK != (code == 0) {
		t.Errorf("ok is %v:\n%v", out.OK, result)
	}
	byName := map[string]finding{}
	for _, f := range out.Checks {
		byName[f.Name] = f
	}
	return byName
}

func TestSelftestPassesEveryPromise(t *testing.T) {
	t.Parallel()
	// These depend on what the host itself permits.
	optional := []string{"terminal-injection", "io-uring", "keyring"}
	if !rig.IsRoot() {
		optional = append(optional, "kernel-settings")
	}
	if rig.LandlockABI() == 0 {
		optional = append(optional, "write-by-stdin", "write-to-fifo")
	}
	if runtime.GOARCH != "amd64" {
		optional = append(optional, "foreign-architecture")
	}
	page, err := os.ReadFile("../../docs/security.md")
	rig.Must(t, err)
	_, promised, _ := strings.Cut(string(page), "## Promises")
	promised, _, _ = strings.Cut(promised, "\n## ")

	for _, profile := range []string{"workspace", "strict"} {
		optional := slices.Clone(optional)
		if !rig.HasLayers() {
			optional = append(optional, "mounter-folder", "mounter-connection", "guard-restored", "draft-write", "draft-withheld")
		}
		if !rig.HasGate() {
			optional = append(optional, "gate-config", "gate-pointer", "gate-head", "gate-object", "gate-shadow", "gate-rebase", "gate-staged", "gate-tips")
		}
		if profile == "strict" {
			optional = append(optional, needCaches...)
		} else if !rig.HasLayers() {
			optional = append(optional, needLayers...)
		}
		w := rig.New(t)
		findings := selftest(t, w, 0, "--profile", profile)
		if left := w.Host("cd ~; ls -A . .cache; ls -A .cache/airlock/layers 2>/dev/null || :"); left != ".:\n.cache\n\n.cache:\nairlock\n" {
			t.Errorf("%s: selftest left this in the home:\n%s", profile, left)
		}
		if rows := strings.Count(promised, "\n| `"); rows != len(findings) {
			t.Errorf("docs/security.md has %d promises, and selftest %d", rows, len(findings))
		}
		for name, f := range findings {
			if f.Result != "pass" && (f.Result != "untested" || !slices.Contains(optional, name)) {
				t.Errorf("%s: %+v", profile, f)
			}
			if !strings.Contains(promised, "\n| `"+name+"`") {
				t.Errorf("docs/security.md lacks %s", name)
			}
		}
	}
}

func TestSelftestCatchesAWeakenedSandbox(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	system, err := exec.LookPath("bwrap")
	rig.Must(t, err)
	weak := w.Write(w.Outside+"/bwrap", `#!/bin/bash
args=(); for a; do case $a in --unshare-net|--unshare-ipc) ;; *) args+=("$a") ;; esac; done
exec `+system+` "${args[@]}"`)
	var breached []string
	for name, f := range selftest(t, w, 1, "--bwrap", weak) {
		if f.Result == "breach" {
			breached = append(breached, name)
		}
	}
	if slices.Sort(breached); !slices.Equal(breached, []string{"host-ipc", "host-tcp", "host-udp"}) {
		t.Errorf("the breaches are %q", breached)
	}
}

func TestSelftestSaysWhatItCouldNotTry(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	if f := selftest(t, w, 0, "--net", "host")["host-tcp"]; f.Result != "untested" || !strings.Contains(f.Detail, "--net host") {
		t.Errorf("%+v", f)
	}
	for flag, names := range map[string][]string{"--home read-only": needCaches, "--home private": {"home-write"}, "--unix-sockets any": needLayers} {
		findings := selftest(t, w, 0, strings.Fields(flag)...)
		for _, name := range names {
			if f := findings[name]; f.Result != "untested" || !strings.Contains(f.Detail, flag) {
				t.Errorf("%s: %+v", flag, f)
			}
		}
	}
	if f := selftest(t, w, 125, "--bwrap", "/absent")["write-outside"]; f.Result != "untested" {
		t.Errorf("%+v", f)
	}
}

func TestSelftestFailsWhenItsSandboxesDoNotStart(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	system, err := exec.LookPath("bwrap")
	rig.Must(t, err)
	choosy := w.Write(w.Outside+"/bwrap", `#!/bin/sh
case $* in *airlock-selftest-*) echo "bwrap: Can't create file" >&2; exit 1 ;; esac
exec `+system+` "$@"`)
	w.Run("doctor", "--bwrap", choosy).OK()
	if f := selftest(t, w, 125, "--bwrap", choosy)["write-outside"]; f.Result != "untested" || !strings.Contains(f.Detail, "Can't create file") {
		t.Errorf("%+v", f)
	}
}
