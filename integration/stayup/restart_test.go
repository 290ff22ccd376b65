//go:build linux

package stayup_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestVariablesAreNotListedAndSecretsAreNotStored(t *testing.T) {
	t.Parallel()
	b := started(t, "--env", "API_TOKEN=secret-token", "--env", "MIRROR=https://ci:secret-word@mirror.example", "--env", "COLOUR=plain-blue")
	const show = `echo "$API_TOKEN $MIRROR $COLOUR"`
	b.Run("allow", "box", "--deny-host", "denied.example").OK() // It stores the policy again.
	b.exec(show).OK().Prints("secret-token https://ci:secret-word@mirror.example plain-blue\n")
	checkListing := func() {
		t.Helper()
		var listed struct{ Env []string }
		rig.Must(t, json.Unmarshal([]byte(b.listing().Policy), &listed))
		if !slices.Equal(listed.Env, []string{"API_TOKEN", "MIRROR", "COLOUR"}) {
			t.Errorf("the listed variables are %q", listed.Env)
		}
	}
	checkListing()
	b.killServer()
	checkListing()
	stored := b.Host(`cat ~/.cache/airlock/*/box.json ~/.cache/airlock/*/box.policy`)
	if !strings.Contains(stored, "COLOUR=plain-blue") || strings.Contains(stored, "secret-") {
		t.Errorf("the state holds:\n%s", stored)
	}

	b.exec("true").Refused("API_TOKEN, MIRROR must be set")
	b.Env = append(b.Env, "API_TOKEN=new-token", "MIRROR=new-mirror")
	b.restart()
	b.exec(show).OK().Prints("new-token new-mirror plain-blue\n")
}

func TestARestartDoesNotGrantAHomeThatIsMountedElsewhere(t *testing.T) {
	t.Parallel()
	for name, access := range map[string]string{"read-only": "", "writable": ":rw"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := box{rig.New(t)}
			b.Dir = b.Home
			b.Write(b.Home+"/notes", "")
			t.Cleanup(func() { b.Run("stop", "box") })
			b.Run("start", "--mount", b.Home+":/tmp/h"+access, "box").OK()
			const script = `ls /tmp/h/notes && ! touch "$HOME/file"`
			b.exec(script).OK()
			b.killServer()
			if policy := string(b.listing().Policy); strings.Contains(policy, `"workspace"`) {
				t.Errorf("the policy names the home as its workspace: %s", policy)
			}
			b.restart()
			b.exec(script).OK().Prints("/tmp/h/notes\n")
		})
	}
}

func TestAHiddenPolicyFileStaysHiddenAfterARestart(t *testing.T) {
	t.Parallel()
	for hide, script := range map[string]string{"private": "! cat private/policy.json", "private/policy.json": "! cat private/policy.json", "other": "cat private/policy.json"} {
		t.Run(hide, func(t *testing.T) {
			t.Parallel()
			b := box{rig.New(t)}
			b.Write("other", "")
			b.start("--policy", b.Write("private/policy.json", `{"version": 1}`), "--hide", hide)
			b.exec(script).OK()
			b.killServer()
			b.restart()
			b.exec(script).OK()
		})
	}
}
