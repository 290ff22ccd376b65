//go:build linux

package git_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestStaleSettingsStayOutOfCommits(t *testing.T) {
	eachFlavour(t, func(_ *testing.T, w world) {
		w.Host(`mkdir .vscode; echo 1 | tee .vscode/settings.json .mcp.json; git add .; git commit -qm one
			git switch -qc other; echo 22 | tee .vscode/settings.json .vscode/tasks.json .mcp.json; git add .; git commit -qm two; git switch -q main
			touch -d yesterday .mcp.json .vscode/*; git status`)
		w.inside("git switch -q other").Says("git could not update " + w.Path(".vscode/settings.json"))
		w.same(w.Host("git status --short"), " M .mcp.json\n M .vscode/settings.json\n D .vscode/tasks.json\n")

		w.inside("git status --short; echo 2 >>a; git commit -qam a; echo 3 >>a; git add -A; git commit -qm b; git diff --name-only HEAD~2").OK().Quiet().Prints("a\n")
		w.same(w.Host("git status --short; git ls-files -v | grep -c '^h' || :"), " M .mcp.json\n M .vscode/settings.json\n D .vscode/tasks.json\n0\n")

		w.inside("git switch -q main; git branch --show-current; git status --short").OK().Prints("main\n")
		w.same(w.Host("git status --short"), "")
	})
}

func TestTheUsersOwnEditOfSettingsCanBeCommitted(t *testing.T) {
	w := newWorld(t, plain)
	w.Host("echo 1 >.mcp.json; git add .; git commit -qm one; echo 22 >.mcp.json")
	w.inside("git commit -qam two; git show HEAD:.mcp.json").OK().Quiet().Prints("22\n")
}

func TestTheReportSaysWhatProtectsGit(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	w := rig.New(t)
	w.Host("git init -q")
	want := "mounts"
	if rig.HasGate() {
		want = "gate"
	}
	if _, report := w.Report("run", "--", "true"); report.Protections.Git != "read" {
		t.Errorf("by default they are %+v", report.Protections)
	}
	result, report := w.Report("run", "--git", "commit", "--", "git", "commit", "-qm", "x", "--allow-empty")
	result.OK().Quiet()
	if got := report.Protections; got.Git != want || (got.GitFallback == "") != rig.HasGate() {
		t.Errorf("they are %+v", got)
	}
	w.Run("doctor").OK().Shows(strings.TrimSuffix("under --git commit, "+want+": "+report.Protections.GitFallback, ": "))
}
