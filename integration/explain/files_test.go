//go:build linux

package explain_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestWrites(t *testing.T) {
	t.Parallel()
	const profile, settings = "profile workspace", "settings that run code"
	checkAll(t, "write", map[string]denialCase{
		"create":          {script: "echo >$O/new", target: "$O/new", rule: profile, allow: "--write $O"},
		"append":          {setup: "touch $O/f", script: "echo >>$O/f", target: "$O/f", rule: profile, allow: "--write $O/f"},
		"chmod":           {setup: "touch $O/f", script: "chmod 600 $O/f", target: "$O/f", rule: profile, allow: "--write $O/f"},
		"remove":          {setup: "touch $O/f", script: "rm -f $O/f", target: "$O/f", rule: profile, allow: "--write $O"},
		"remove a tree":   {setup: "mkdir -p $O/a/b; touch $O/a/b/f", script: "rm -rf $O/a", target: "$O/a/b/f", rule: profile, allow: "--write $O/a/b", further: 2},
		"rename":          {setup: "touch $O/f", script: "mv $O/f $O/g", target: "$O/f", rule: profile, allow: "--write $O"},
		"move out":        {setup: "touch f", script: "mv f $O/g", target: "$O/g", rule: profile, allow: "--write $O"},
		"edit by rename":  {setup: "echo a >$O/f", script: "echo b >$O/f.new && mv $O/f.new $O/f", target: "$O/f.new", rule: profile, allow: "--write $O"},
		"mkdir -p":        {script: "mkdir -p $O/a/b/c", target: "$O/a", rule: profile, allow: "--write $O"},
		"make a link":     {script: "ln -s x $O/link", target: "$O/link", rule: profile, allow: "--write $O"},
		"linked folder":   {setup: "ln -s $O link", script: "echo >link/new", target: "$O/new", rule: profile, allow: "--write $O"},
		"dangling link":   {setup: "ln -s ../outside/new link", script: "echo >link", target: "$O/new", rule: profile, allow: "--write $O"},
		"relative":        {script: "cd ../outside && echo >./new", target: "$O/new", rule: profile, allow: "--write $O"},
		"home":            {script: "touch f; mv f ~/.tool", target: "$H/.tool", rule: profile, allow: "--write $H", hint: "whole home folder"},
		"host's /tmp":     {script: "echo >$T/new", target: "$T/new", rule: "private /tmp", allow: "--write $T"},
		"file in /tmp":    {setup: "touch $T.f", script: "truncate -cs1 $T.f; test -s $T.f", target: "$T.f", rule: "private /tmp", allow: "--write $T.f"},
		"read-only":       {flags: "--profile read-only", script: "echo >new", target: "$W/new", rule: "profile read-only", allow: "--write $W"},
		"strict":          {flags: "--profile strict", script: "echo >$O/new", target: "$O/new", rule: "profile strict", allow: "--write $O"},
		"settings":        {setup: "mkdir .vscode", script: "echo >.vscode/tasks.json", target: "$W/.vscode/tasks.json", rule: settings, allow: "--write $W/.vscode"},
		"settings file":   {setup: "touch .mcp.json", script: "rm -f .mcp.json", target: "$W/.mcp.json", rule: settings, allow: "--write $W/.mcp.json"},
		"in placeholder":  {setup: "mkdir ~/.claude; touch f", script: "mkdir -p .claude && echo >.claude/s", target: "$W/.claude/s", rule: settings, allow: "--write $W/.claude"},
		"caller's rule":   {setup: "touch f", flags: "--read f", script: "echo >f", target: "$W/f", rule: "--read f", hint: "take --read f out"},
		"under that rule": {setup: "mkdir d; touch d/f", flags: "--read d", script: "echo >d/f", target: "$W/d/f", rule: "--read d", allow: "--write $W/d/f"},
		"its anchor":      {setup: "mkdir d; touch d/f", flags: "--read d/f", script: "mv d e", target: "$W/d", rule: "it holds $W/d/f (--read d/f)", hint: "take --read d/f out"},
		"credentials":     {setup: "mkdir ~/.aws", script: "echo >~/.aws/new", target: "$H/.aws/new", rule: "credential store", allow: "--write $H/.aws", hint: "AWS"},
		"read-only mount": {flags: "--mount $O:/data", script: "echo >/data/new", target: "/data/new", rule: "--mount $O", hint: ":rw"},
		"in a mount": {
			setup: "mkdir $O/.vscode", flags: "--mount $O:/data:rw", script: "echo >/data/.vscode/new",
			target: "/data/.vscode/new", rule: settings, allow: "--write /data/.vscode",
		},
	})
}

func TestGitWrites(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	const data, control, repo = "git's own data", "git's hooks and config", "git init -q; touch f"
	config := denialCase{setup: repo, flags: "--git commit", script: "git config a.b c", target: "$W/.git/config", rule: control, allow: "--write $W/.git/config", hint: "hooks"}
	if rig.HasGate() {
		config.rule, config.allow, config.hint = "--git commit: a.b is not among the settings that are known to be harmless", "--write .git", ""
	}
	checkAll(t, "write", map[string]denialCase{
		"commit":         {setup: repo, script: "git add f && git commit -m f", target: "$W/.git/index.lock", rule: data, allow: "--git commit"},
		"config":         {setup: repo, script: "git config a.b c", target: "$W/.git/config.lock", rule: data, allow: "--write $W/.git", hint: "hooks"},
		"hook":           {setup: repo, script: "echo >.git/hooks/pre-push", target: "$W/.git/hooks/pre-push", rule: data, allow: "--write $W/.git", hint: "hooks"},
		"config, commit": config,
		"worktree": {
			setup: "git init -q $O; git -C $O commit -q --allow-empty -m a; git -C $O worktree add -q $W; touch f", script: "git add f && git commit -m f",
			target: "$O/.git/worktrees/work/index.lock", rule: "profile workspace", allow: "--git commit",
		},
		"subfolder": {
			setup: "git init -q ..; touch f", script: "git add f && git commit -m f", target: "$R/.git/index.lock", rule: "profile workspace", allow: "--git commit",
		},
		"anchor": {setup: "git init -q sub", script: "mv sub other", target: "$W/sub", rule: "it holds $W/sub/.git (" + data + ")", allow: "--write $W/sub/.git"},
	})
}

func TestReads(t *testing.T) {
	t.Parallel()
	const store, key = "credential store", "mkdir ~/.ssh; touch ~/.ssh/id"
	checkAll(t, "read", map[string]denialCase{
		"key":            {setup: key, script: "cat ~/.ssh/id", target: "$H/.ssh/id", rule: store, allow: "--read $H/.ssh/id", hint: "expose your SSH keys"},
		"listing":        {setup: key, script: "ls ~/.ssh", target: "$H/.ssh", rule: store, allow: "--read $H/.ssh", hint: "expose your SSH keys"},
		"by a link":      {setup: key + "; ln -s ~/.ssh/id link", script: "cat link", target: "$H/.ssh/id", rule: store, allow: "--read $H/.ssh/id", hint: "SSH"},
		"hidden file":    {setup: "touch ~/.netrc", script: "cd; cat .netrc", target: "$H/.netrc", rule: store, allow: "--read $H/.netrc", hint: "expose"},
		"caller's rule":  {setup: "touch .env", flags: "--hide .env", script: "cat .env", target: "$W/.env", rule: "--hide .env", hint: "take --hide .env out"},
		"under the rule": {setup: "mkdir d; touch d/f", flags: "--hide d", script: "cat d/f", target: "$W/d/f", rule: "--hide d", allow: "--read $W/d/f"},
		"strict":         {setup: "touch $O/f", flags: "--profile strict", script: "cat ../outside/f", target: "$O/f", rule: "profile strict", allow: "--read $O/f"},
		"strict, key":    {setup: key, flags: "--profile strict", script: "cat $H/.ssh/id", target: "$H/.ssh/id", rule: "profile strict", allow: "--read $H/.ssh/id", hint: "SSH"},
		"host's /tmp":    {setup: "touch $T/f", script: "cat $T/f", target: "$T/f", rule: "private /tmp", allow: "--read $T/f"},
		"linked there":   {setup: "touch $T/f; ln -s $T/f link", script: "cat link", target: "$T/f", rule: "private /tmp", allow: "--read $T/f"},
		"odd name":       {setup: "touch '$T/[a] b*'", script: "cat '$T/[a] b*'", target: "$T/[a] b*", rule: "private /tmp", allow: "--read $T/[a] b*"},
	})
}

func TestWhatFailsOnTheHostTooIsNoDenial(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Host(expand(w, "mkdir ~/.ssh $O/dir $O/full; touch $O/file $O/full/f; ln -s loop $O/loop"))
	script := `probe read $O/absent; probe read ~/.ssh/absent; probe read $T/absent; probe read $O/loop
		probe write $O/absent/f; probe write $O/file/f; probe write $O/dir; probe write $O/loop; probe mkdir $O/dir
		probe remove $O/absent; probe chmod $O/absent; probe rename $O/absent $O/other; probe link $O/absent $O/other
		rmdir $O/full $O/file; unlink $O/dir; probe tcp 9; probe unix $O/absent; probe unix $O/file; probe unix @absent`
	if !rig.IsRoot() {
		script += "; probe write /etc/passwd; probe mkdir /usr/new; probe read /etc/shadow; probe chmod /etc/passwd"
	}
	script = "exec 2>&1; " + expand(w, script)
	result, report := explained(w, script)
	wantNone(t, result.OK(), report)
	if onHost := w.Finish(w.Program("sh", "-c", script)); hasLine(onHost.Stdout, "ok") {
		t.Errorf("one of them works on the host:\n%v", onHost)
	}
}
