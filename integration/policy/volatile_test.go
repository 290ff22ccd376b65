//go:build linux

package policy_test

import (
	"strings"
	"testing"
)

func TestHostMayRewriteHistories(t *testing.T) {
	w := world(t, "cd; mkdir -p .claude/projects; touch .bash_history .zsh_history .claude.json.backup.1")
	_, finish := pause(w, "echo done")
	w.Host(`cd; touch new; mv new .bash_history; touch .claude.json.backup.2 .claude/projects/new; mkdir -p .codex/sessions
		echo more >>.zsh_history; echo {} >.claude/settings.json`)
	result := finish().OK().Shows("done").Says(w.Home+"/.bash_history", w.Home+"/.claude.json.backup.2", w.Home+"/.codex/sessions")
	if strings.Count(result.Stderr, "\n") != 3 {
		t.Errorf("want a warning for those three alone:\n%v", result)
	}
}

func TestHostMayRewriteAnAgentsSettings(t *testing.T) {
	w := world(t, `mkdir ~/.codex; echo 'bearer_token = "old"' >~/.codex/config.toml`)
	_, finish := pause(w, "echo done")
	w.Host("sed -i s/old/new/ ~/.codex/config.toml")
	finish().OK().Shows("done").Says("warning: the host wrote " + w.Home + "/.codex/config.toml")
}

func TestHistoryThatTheCallerHidesStopsTheSandbox(t *testing.T) {
	w := world(t, "touch ~/.bash_history")
	running, _ := pause(w, "true", "--hide", "~/.bash_history")
	w.Host("cd; touch new; mv new .bash_history")
	running.Wait().Exits(125).Says(w.Home + "/.bash_history")
}
