//go:build linux

package policy_test

import (
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
)

const hasClaude = "mkdir ~/.claude; touch file"

func TestAbsentPathsAreGuarded(t *testing.T) {
	w := world(t, hasClaude)
	before := tree(w, ".")
	expect(w, `
		write .claude/settings.json EROFS
		remove .claude EBUSY
		write a/b/c EISDIR
		rename a old EBUSY
		remove file EBUSY
		list .codex ENOENT`, flags("--read a/b/c --read file/below")...)
	same(w, tree(w, "."), before)
	has(w, warnings(w, "test ! -e .env && touch .env", "--hide", ".env"), "--hide .env: it does not exist")
	expect(w, "mkdir .claude ok", "--write", ".claude")
}

func TestEmptyWorkspaceGetsNoBuiltInPlaceholder(t *testing.T) {
	w := world(t, "mkdir ~/.claude")
	w.Sh("ls -A").OK().Prints("")
}

func TestParallelRunsSharePlaceholders(t *testing.T) {
	w := world(t, hasClaude)
	before := tree(w, ".")
	script, want := probes("write .claude/x EROFS\nwrite a/b/x EROFS")
	results := make([]rig.Result, 64)
	var runs sync.WaitGroup
	for i := range results {
		runs.Go(func() { results[i] = w.Sh(script, "--read", "a/b", "--read", []string{"a/c", "d", "a/e/f"}[i%3]) })
	}
	runs.Wait()
	for _, result := range results {
		result.OK().Prints(want).Quiet()
	}
	same(w, tree(w, "."), before)
}

func TestLastRunOutRemovesThePlaceholder(t *testing.T) {
	w := world(t, hasClaude)
	_, first := pause(w, "true")
	_, second := pause(w, "probe write .claude/x")
	first().OK()
	second().OK().Prints("EROFS\n")
	same(w, w.Host("ls -A"), "file\n")
}

func TestNextRunReclaimsAfterSIGKILL(t *testing.T) {
	w := world(t, hasClaude)
	before := tree(w, ".")
	for step := range 24 {
		cmd := w.Cmd("--read", "a/b/c", "--", "sleep", "100")
		rig.Must(t, cmd.Start())
		time.Sleep(time.Duration(step*step) * 50 * time.Microsecond) // The moment varies; nothing is awaited.
		rig.Must(t, cmd.Process.Kill())
		_ = cmd.Wait()
		// A child that has not yet reached its exec keeps the locks for a moment.
		rig.Eventually(t, "the placeholders are gone", func() bool {
			w.Sh("true", flags([]string{"--profile read-only", "--read other", "--read a"}[step%3])...).OK()
			return tree(w, ".") == before
		})
	}
}

func TestUsersFoldersAreNeverRemoved(t *testing.T) {
	w := world(t, hasClaude+"; mkdir -m 700 own")
	running, _ := pause(w, "true", flags("--read own --read killed")...)
	w.Host("touch killed/mine")
	rig.Must(t, running.Process.Kill())
	running.Wait()
	_, resume := pause(w, "true", flags("--read own --read filled")...)
	w.Host("touch filled/mine")
	resume().OK()
	w.Host("rm filled/mine killed/mine")
	w.Sh("true", flags("--read own --read filled --read killed")...).OK()
	same(w, w.Host("ls -A"), "file\nfilled\nkilled\nown\n")
}
