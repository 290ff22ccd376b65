//go:build linux

package run_test

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// project is a repository with settings that differ between two branches, and some secrets.
const project = `
git config --global user.name n; git config --global user.email n@example.com; git config --global protocol.file.allow always
git init -q -b main $OUTSIDE/lib; git -C $OUTSIDE/lib commit -q --allow-empty -m one
git init -q -b main; mkdir .vscode; echo 1 | tee .mcp.json .vscode/tasks.json; git submodule -q add $OUTSIDE/lib
git add .; git commit -qm one
git checkout -qb bare; git rm -qr .vscode .mcp.json; git commit -qm bare
git checkout -qb other main; echo 2 | tee .mcp.json .vscode/tasks.json; git commit -qam two
git checkout -q main; touch more; git add more; git commit -qm three
git worktree add -q tree; git config include.path ../local.gitconfig; touch local.gitconfig
mkdir -p deep/er keys; echo old | tee .env deep/er/.env keys/id $OUTSIDE/secret
`

// These scripts succeed once a protection holds.
func hidden(name string) string   { return `[ "$(probe read ` + name + `)" = EACCES ]` }
func readOnly(name string) string { return `[ -e ` + name + ` ] && [ ! -w ` + name + ` ]` }

func vim(settings, name string) string {
	return `vim -u NONE -i NONE -N -n -es -c 'set backupskip= backupcopy=no writebackup ` + settings + `' -c 'normal ox' -c wq ` + name
}

// hostAct is ordinary work on the host during a run.
type hostAct struct {
	host    string
	holds   string // comes true inside
	after   string // must then succeed inside
	warning string // none is expected if it is empty
	// onlyCommit says that the warning is for --git commit, since all of .git is read-only otherwise.
	onlyCommit bool
}

var hostActs = map[string]hostAct{
	"a secret is renamed over":     {host: "echo new >n; mv n .env", holds: hidden(".env"), warning: "/.env was replaced during the run; commands could have read it"},
	"sed -i on settings":           {host: "sed -i s/1/2/ .mcp.json", holds: readOnly(".mcp.json"), after: "grep 2 .mcp.json", warning: "/.mcp.json was replaced during the run; commands could have changed it"},
	"vim saves a secret":           {host: vim("", ".env"), holds: hidden(".env"), warning: "/.env was replaced"},
	"vim saves settings":           {host: vim("", ".mcp.json"), holds: readOnly(".mcp.json"), warning: "/.mcp.json was"},
	"vim keeps a backup":           {host: vim("backup", ".env"), holds: hidden(".env"), after: hidden(".env~"), warning: "/.env was replaced"},
	"many renames over":            {host: "for i in $(seq 300); do echo $i >n; mv n .env; done", holds: hidden(".env"), warning: "times)"},
	"many saves by vim":            {host: vim("| for i in range(300) | w | endfor", ".env"), holds: hidden(".env"), warning: "/.env was replaced"},
	"and with backups":             {host: vim("backup | for i in range(300) | w | endfor", ".env"), holds: hidden(".env") + " && " + hidden(".env~"), warning: "/.env was replaced"},
	"a secret outside is replaced": {host: "cd $OUTSIDE; echo new >n; mv n secret", holds: hidden("$OUTSIDE/secret"), warning: "/secret was replaced"},
	"a secret is removed":          {host: "rm .env", holds: "[ ! -e .env ]"},
	"with its folders":             {host: "rm -rf deep", holds: "[ ! -e deep ]"},
	"and they come back": {
		host:  "for i in 1 2 3; do rm -rf deep; mkdir -p deep/er; echo new >deep/er/.env; done",
		holds: hidden("deep/er/.env"), warning: "/deep/er/.env was replaced",
		after: "! mv deep moved && ! mv deep/er deep/moved && touch deep/er/file && ln deep/er/file link",
	},
	"a hidden folder is swapped": {host: "mv keys old; mkdir keys; echo new >keys/id", holds: hidden("keys/id"), after: hidden("old/id"), warning: "/keys was replaced"},
	"git config":                 {host: "git config a.b c; git config a.b d", holds: readOnly(".git/config"), warning: "/.git/config was replaced", onlyCommit: true},
	"git checkout":               {host: "git checkout -q other", holds: readOnly(".mcp.json") + " && " + readOnly(".vscode"), warning: "/.mcp.json was"},
	"of a branch without them":   {host: "git checkout -q bare", holds: "[ ! -e .mcp.json ]"},
	"and back":                   {host: "git checkout -q bare; git checkout -q main", holds: readOnly(".mcp.json") + " && " + readOnly(".vscode/tasks.json"), warning: "/.vscode was"},
	"git stash":                  {host: "echo 3 >.mcp.json; git stash -q; git stash pop -q", holds: readOnly(".mcp.json"), after: "grep 3 .mcp.json", warning: "/.mcp.json was"},
	"git rebase":                 {host: "git rebase -q main other", holds: readOnly(".mcp.json"), warning: "/.mcp.json was"},
	"git worktree add":           {host: "git worktree add -q $OUTSIDE/second", holds: readOnly(".git/config")},
	"git worktree remove":        {host: "git worktree remove tree", holds: "[ ! -e tree ]"},
	"and add again":              {host: "git worktree remove tree; git worktree add -q tree", holds: readOnly("tree/.git"), warning: "/tree/.git was"},
	"git gc":                     {host: "git gc -q", holds: readOnly(".git/config")},
	"git submodule update": {
		host: "git submodule -q deinit -f lib; git submodule -q update --init", holds: readOnly("lib/.git") + " && " + readOnly(".git/modules/lib/config"), warning: "/lib/.git was",
	},
	"git submodule deinit": {
		host: "git submodule -q deinit -f lib", holds: readOnly("lib"), after: "! mkdir lib/.git && ! mv lib moved", warning: "/lib lost its .git",
	},
	"a submodule is removed": {host: "rm -rf lib", holds: readOnly("lib"), after: "! mkdir lib/.git", warning: "/lib lost its .git"},
	"settings are written slowly": {
		host: "exec >n; mv n .mcp.json; sleep 2.5; echo 2", holds: readOnly(".mcp.json"), after: "grep 2 .mcp.json", warning: "/.mcp.json was replaced",
	},
	"the hooks are removed": {host: "rm -r .git/hooks", holds: "[ ! -w .git ] || " + readOnly(".git/hooks"), warning: "a placeholder took its place", onlyCommit: true},
	"an include is removed": {host: "rm local.gitconfig", holds: readOnly("local.gitconfig"), warning: "a placeholder took its place"},
}

func TestTheHostsWorkStopsNothing(t *testing.T) {
	t.Parallel()
	if !hasMounter() {
		t.Skip("only the mounter restores a guard")
	}
	rig.Need(t, "git")
	for name, act := range hostActs {
		for _, flags := range [][]string{nil, {"--git", "commit"}} {
			t.Run(name+strings.Join(flags, " "), func(t *testing.T) {
				t.Parallel()
				if strings.HasPrefix(act.host, "vim") {
					rig.Need(t, "vim")
				}
				if flags != nil && act.onlyCommit && rig.HasGate() {
					t.Skip("the gate needs no guard there; the legacy pass covers this")
				} else if flags == nil && act.onlyCommit {
					act.run(t, "")
				} else {
					act.run(t, act.warning, flags...)
				}
			})
		}
	}
}

func (act hostAct) run(t *testing.T, warning string, flags ...string) {
	w := rig.New(t)
	w.Host(project)
	script := "OUTSIDE=" + w.Outside + "; echo ready; read _; until " + act.holds + "; do sleep 0.02; done; { " + cmp.Or(act.after, ":") + "; } >&2 && echo holds"
	cmd := w.Cmd(slices.Concat([]string{
		"run", "--report", w.Outside + "/report", "--hide", ".env", "--hide", "deep/er/.env", "--hide", "keys", "--hide", w.Outside + "/secret",
	}, flags, []string{"-c", script})...)
	input, err := cmd.StdinPipe()
	rig.Must(t, err)
	run := w.Start(cmd)
	w.Host(act.host)
	rig.Must(t, input.Close())
	result := run.Wait().OK().Prints("holds\n")

	var report outer.Result
	rig.Must(t, json.Unmarshal([]byte(w.Read(w.Outside+"/report")), &report))
	reported := strings.Join(report.Warnings, "\n")
	if result.Says(warning); !strings.Contains(reported, warning) || warning == "" && strings.Contains(reported, "commands could have") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
	if left := w.Host("find . -perm -1000"); left != "" {
		t.Errorf("placeholders are left: %s", left)
	}
}

func TestAWorktreeMayGoOnAnyHost(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	act := hostActs["git worktree remove"]
	act.run(t, "")
	act.run(t, "", "--git", "commit")
}

func TestAMovedWorkspaceStopsTheSandbox(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("sub/guarded", "")
	run := w.Start(w.Cmd("run", "--read", "sub/guarded", "-c", "echo ready; sleep 300"))
	rig.Must(t, os.Rename(w.Workspace, w.Root+"/moved"))
	run.Wait().Exits(125).Says(w.Workspace)
}

func TestEachCommandOfASandboxThatStaysUpIsWarnedOnce(t *testing.T) {
	t.Parallel()
	if !hasMounter() {
		t.Skip("only the mounter restores a guard")
	}
	w := rig.New(t)
	w.Write(".env", "old")
	w.Run("start", "box", "--hide", ".env").OK()
	defer w.Run("stop", "box")
	const warning = "/.env was replaced"
	running := w.Start(w.Cmd("exec", "box", "-c", "echo ready; until [ -e done ]; do sleep 0.02; done"))
	w.Host("echo new >n; mv n .env")
	w.Run("exec", "box", "--", "probe", "read", ".env").Prints("EACCES\n").Says(warning)
	w.Run("exec", "box", "--", "touch", "done").OK().Quiet()
	running.Wait().OK().Says(warning)
}

func TestWhatACommandMayHavePlantedIsToldAtOnce(t *testing.T) {
	t.Parallel()
	rig.OnlyLayers(t)
	w := rig.New(t)
	w.Write("guarded", "old")
	log := w.Outside + "/log"
	cmd := w.Cmd("run", "--read", "guarded", "-c", "echo ready; until [ -e go ]; do sleep 0.02; done; echo mine >guarded; until grep -q 'made again' "+log+"; do sleep 0.02; done")
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `exec "$@" 2>` + log, "sh", cmd.Path}, cmd.Args[1:]...)
	run := w.Start(cmd)
	w.Host("rm guarded; sleep 0.5; touch go")
	run.Wait().OK()
	if said := w.Read(log); strings.Count(said, "made again") != 1 {
		t.Errorf("it said %q", said)
	}
}

func TestWarningsAfterTheLastCommandAreKept(t *testing.T) {
	t.Parallel()
	rig.OnlyLayers(t)
	const warning = "/.env was replaced"
	w := rig.New(t)
	w.Write(".env", "old")
	w.Run("start", "box", "--hide", ".env").OK()
	w.Host("echo new >n; mv n .env")
	w.Run("stop", "box").OK().Says("warning: ", warning)
	w.Run("exec", "box", "--", "true").Exits(125).Says("there is no sandbox")

	w.Run("start", "idle", "--hide", ".env", "--idle-timeout", "3s").OK()
	w.Host("echo new >n; mv n .env")
	rig.Eventually(t, "it has ended", func() bool { return strings.Contains(w.Run("list").Stdout, "dead") })
	w.Run("exec", "idle", "--", "true").Exits(125).Says(warning)
	w.Run("stop", "idle").OK().Says(warning)
}
