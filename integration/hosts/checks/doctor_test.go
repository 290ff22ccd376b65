//go:build linux

package checks_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestDoctor(t *testing.T) {
	var c outer.Checkup
	result := session(t).Run("doctor", "--json").OK()
	rig.Must(t, json.Unmarshal([]byte(result.Stdout), &c))
	if p := c.Protections; !c.OK || !p.Seccomp || p.Landlock != (guest.LandlockABI > 0) || p.UnixSockets != "brokered" || c.Drafts != guest.Overlays {
		t.Error(result)
	}
	if limits := strings.Join(c.Limits, " "); limits != map[bool]string{true: "memory cpus pids tmp-size", false: "memory pids"}[guest.CPUController] {
		t.Errorf("it can enforce %s: %v", limits, c.NoLimits)
	}
	warnings := strings.Join(c.Warnings, "\n")
	for text, want := range map[string]bool{
		"Landlock is unavailable": guest.LandlockABI == 0,
		"truncate":                guest.LandlockABI < 3,
	} {
		if strings.Contains(warnings, text) != want {
			t.Errorf("want a warning with %q: %v\n%v", text, want, result)
		}
	}
}

func TestSelftest(t *testing.T) {
	var out struct {
		Checks []struct{ Name, Result, Detail string }
	}
	result := session(t).Run("selftest", "--json")
	rig.Must(t, json.Unmarshal([]byte(result.Stdout), &out))
	passes := 0
	for _, check := range out.Checks {
		if check.Result == "pass" {
			passes++
		} else {
			t.Logf("%s: %s: %s", check.Result, check.Name, check.Detail)
		}
	}
	t.Logf("%d of %d pass", passes, len(out.Checks))
	if result.OK(); passes < guest.Passes {
		t.Errorf("want %d passes", guest.Passes)
	}
}
