//go:build linux

package policy_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestHostMayRewriteStoresOnALayer(t *testing.T) {
	rig.OnlyLayers(t)
	w := world(t, `cd; mkdir .codex; echo 'bearer_token = "hunter1"' >.codex/config.toml; echo fund=false >.npmrc; touch .netrc .bash_history .zsh_history`)
	script, want := probes(`
		read ~/.netrc EACCES
		read ~/.bash_history EACCES
		read ~/.zsh_history EACCES
		list ~/.config/gh ENOENT
		list ~/.codex/sessions ENOENT`)
	_, finish := pause(w, "until test -e ~/mark; do sleep 0.05; done; grep -c hunter ~/.npmrc ~/.codex/config.toml -h\n"+script, "--hide", "~/.zsh_history")
	w.Host(`cd; for store in .netrc .bash_history .zsh_history; do echo hunter2 >new; mv new $store; done
		sed -i s/hunter1/hunter2/ .codex/config.toml; echo _authToken=hunter2 >>.npmrc; mkdir -p .config/gh .codex/sessions; touch mark`)
	finish().OK().Quiet().Prints("0\n0\n" + want)
}

func TestNewMatchOfAPatternGetsAWarning(t *testing.T) {
	w := world(t, "touch ~/.claude.json.backup.1")
	_, finish := pause(w, "echo done")
	w.Host("touch ~/.claude.json.backup.2")
	finish().OK().Shows("done").Says("warning", w.Home+"/.claude.json.backup.2")
}

func TestRenewedLoginStopsTheSandbox(t *testing.T) {
	rig.OnlyFallback(t)
	w := world(t, "touch ~/.netrc")
	running, _ := pause(w, "echo survived", "--report", w.Root+"/report")
	w.Host("cd; echo new >n; mv n .netrc")
	running.Wait().Refused(w.Home + "/.netrc")
	has(w, w.Read(w.Root+"/report"), `"protection-lost"`)
}

func TestHostMayRewriteHistories(t *testing.T) {
	rig.OnlyFallback(t)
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
	rig.OnlyFallback(t)
	w := world(t, `mkdir ~/.codex; echo 'bearer_token = "old"' >~/.codex/config.toml`)
	_, finish := pause(w, "echo done")
	w.Host("sed -i s/old/new/ ~/.codex/config.toml")
	finish().OK().Shows("done").Says("warning: the host wrote " + w.Home + "/.codex/config.toml")
}

func TestHistoryThatTheCallerHidesStopsTheSandbox(t *testing.T) {
	rig.OnlyFallback(t)
	w := world(t, "touch ~/.bash_history")
	running, _ := pause(w, "true", "--hide", "~/.bash_history")
	w.Host("cd; touch new; mv new .bash_history")
	running.Wait().Exits(125).Says(w.Home + "/.bash_history")
}
