//go:build linux

package policy_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// reads is the probes' lines for reading each of the names in the home folder.
func reads(names, result string) (lines string) {
	for name := range strings.FieldsSeq(names) {
		lines += "read ~/" + name + " " + result + "\n"
	}
	return lines
}

func fill(w *rig.World, names string) {
	for name := range strings.FieldsSeq(names) {
		w.Write(w.Home+"/"+name, "hunter2\n")
	}
}

func TestHistoriesBackupsAndTranscriptsAreHidden(t *testing.T) {
	const hidden = `.bash_history .zsh_history .psql_history .local/share/fish/fish_history .mongodb/mongosh/mongosh_repl_history
		.claude.json.backup .claude.json.backup.17 .claude/backups/a .claude/projects/p/a.jsonl .claude/history.jsonl
		.codex/shell_snapshots/a.sh .codex/sessions/a .codex/state_5.sqlite .codex/.credentials.json .gemini/mcp-oauth-tokens.json
		.local/share/gem/credentials .copilot/config.json .librewolf/p/cookies .config/vivaldi/Default/Cookies .thunderbird/p/key4.db`
	const shown = ".bashrc .history_notes .claude/skills/a/run.sh .codex/worktrees/a/file .local/share/gem/ruby/a.rb .config/other/file"
	w := world(t, "")
	fill(w, hidden+" "+shown)
	expect(w, reads(hidden, "EACCES")+reads(shown, "ok"))

	var grants []string
	for name := range strings.FieldsSeq(hidden) {
		grants = append(grants, "--read", "~/"+name)
	}
	expect(w, reads(hidden, "ok"), grants...)
}

func TestMovedAndLinkedHistories(t *testing.T) {
	w := world(t, `cd $OUTSIDE; mkdir -p claude/projects config/vivaldi; touch hist claude/.claude.json.backup.1 claude/projects/a config/vivaldi/a
		ln -s $OUTSIDE/config ~/.config; ln -s /dev/null ~/.bash_history`)
	w.Env = append(w.Env, "HISTFILE="+w.Outside+"/hist", "CLAUDE_CONFIG_DIR="+w.Outside+"/claude")
	expect(w, `read $OUTSIDE/hist EACCES
		read $OUTSIDE/claude/.claude.json.backup.1 EACCES
		read $OUTSIDE/claude/projects/a EACCES
		read $OUTSIDE/config/vivaldi/a EACCES
		read /dev/null ok`)
}

func TestMoreSettingsAreRedacted(t *testing.T) {
	w := world(t, "")
	for name, content := range map[string]string{
		".terraformrc":               "plugin_cache_dir = \"kept\"\ncredentials \"h\" { token = \"hunter2\" }\n",
		".config/pnpm/auth.ini":      "registry=https://kept/\n//kept/:_authToken=hunter2\n",
		".config/pip/pip.conf":       "[global]\nproxy: u:hunter2@kept:1\n",
		".codex/config.toml":         "model = \"kept\"\n[mcp_servers.a.env]\nGITHUB_TOKEN = \"hunter2\"\n",
		".claude/settings.json":      `{"model": "kept", "env": {"ANTHROPIC_API_KEY": "hunter2"}}`,
		".config/pypoetry/auth.toml": "[pypi-token]\npypi = \"hunter2\"\n",
	} {
		w.Write(w.Home+"/"+name, content)
		shown := w.Sh("cat ~/" + name).OK()
		if strings.Contains(shown.Stdout, "hunter2") || strings.Contains(shown.Stdout, "kept") != strings.Contains(content, "kept") {
			t.Errorf("%s:\n%v", name, shown)
		}
	}
}

func TestGitHelperThatNamesAVariableWorks(t *testing.T) {
	rig.Need(t, "git")
	w := world(t, `git config --global credential.helper '!f() { echo username=ci; echo "password=$TOKEN"; }; f'; git config --global github.token hunter2`)
	w.Sh(`git config github.token; echo url=https://h | git credential fill | grep password`, "--env", "TOKEN=granted").OK().Prints("\npassword=granted\n")
}

func TestTargetsOfLinksInStoresAreHidden(t *testing.T) {
	w := world(t, `cd; mkdir -p .ssh/work .aws dots/keys; cd dots; touch id id.pub config known_hosts deep aws keys/a other; cd ../.ssh
		for name in id id.pub config known_hosts keys; do ln -s ../dots/$name; done
		ln -s ~/dots/deep work/id; ln -s ~/dots/aws ~/.aws/credentials; ln -s ~ home; ln -s loop loop; ln -s absent dangling`)
	const keys = "dots/id dots/deep dots/keys/a"
	expect(w, reads(keys+" dots/aws", "EACCES")+reads("dots/id.pub dots/config dots/known_hosts dots/other", "ok"))
	expect(w, reads(keys+" .ssh/id", "ok")+reads("dots/aws", "EACCES"), "--read", "~/.ssh")
}

func TestWorkspaceInAnAgentsFolder(t *testing.T) {
	rig.Need(t, "git")
	for _, dir := range []string{".codex/worktrees/a", ".claude/projects/p/memory", ".copilot/worktrees/a", ".local/share/opencode/worktree/a"} {
		t.Run(dir, func(t *testing.T) {
			w := world(t, "git init -q; git commit -q --allow-empty -m first; git worktree add -q ~/"+dir)
			const secrets = ".codex/sessions/a .claude/projects/p/a.jsonl .copilot/config.json"
			fill(w, secrets)
			w.Dir = w.Home + "/" + dir
			w.Sh("echo a >file; git add file; git commit -qm second; git log --format=%s", "--git", "commit", "--workspace", w.Dir).OK().Prints("second\nfirst\n")
			w.Sh("cd; for name in "+secrets+"; do cat $name || echo hidden; done", "--workspace", w.Dir).OK().Prints("hidden\nhidden\nhidden\n")
		})
	}
}

func TestSubfolderOfARepositoryInAnAgentsFolder(t *testing.T) {
	rig.Need(t, "git")
	w := world(t, "git init -q ~/.copilot/repos/a; cd ~/.copilot/repos/a; mkdir sub; git commit -q --allow-empty -m first; touch ~/.copilot/config.json")
	w.Dir = w.Home + "/.copilot/repos/a/sub"
	w.Sh("git log --format=%s; probe read ~/.copilot/config.json; touch file").OK().Quiet().Prints("first\nEACCES\n")
}

func TestSubfolderOfARepositoryInTheHome(t *testing.T) {
	rig.Need(t, "git")
	// The last two hold stores, which must stay hidden.
	for _, top := range []string{"project", ".local/share/project", ".config", "."} {
		t.Run(top, func(t *testing.T) {
			w := world(t, "cd; mkdir -p .config/gh "+top+"/a/b; cd "+top+"; git init -q; git commit -q --allow-empty -m first")
			w.Dir = w.Home + "/" + top + "/a/b"
			for _, profile := range []string{"workspace", "read-only"} {
				w.Sh("git log --format=%s; probe list ~/.config/gh; probe write ../new", "--profile", profile, "--workspace", w.Dir).OK().Prints("first\nEACCES\nEROFS\n")
			}
		})
	}
}

func TestAgentThatMayWriteItsFolderKeepsItsSessions(t *testing.T) {
	w := world(t, "")
	fill(w, ".codex/sessions/a .codex/auth.json .bash_history")
	expect(w, "write ~/.codex/sessions/a ok\n"+reads(".codex/auth.json", "EACCES"), "--write", "~/.codex")
	expect(w, reads(".codex/sessions/a .bash_history", "EACCES"), "--write", "~")
}

func TestHomeThatCannotBeListed(t *testing.T) {
	if rig.IsRoot() {
		t.Skip("root lists any folder")
	}
	w := world(t, "mkdir ~/.aws; touch ~/.aws/key ~/.bash_history; chmod 300 ~")
	expect(w, reads(".aws/key", "EACCES"))
	w.Sh("true", "--write", "~").Refused(w.Home)
}
