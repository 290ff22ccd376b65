//go:build linux

// Package home_test covers the layered home: masks by name, private writes, a fresh view, and the fallback.
package home_test

import (
	"slices"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestMain(m *testing.M) { rig.Main(m) }

// secret is in every credential store, and must be in no output.
const secret = "canary-7f3a9"

// world has a lived-in home, with the workspace in it.
type world struct{ *rig.World }

func newWorld(t *testing.T) world {
	t.Helper()
	w := world{rig.New(t)}
	w.Env = append(w.Env, "CANARY="+secret)
	w.Workspace = w.Home + "/src/project"
	w.Host(`cd; mkdir -p src/project src/other .ssh .aws .claude .config/gh .cache/tool .cargo dotfiles
		for store in .ssh/id_ed25519 .aws/credentials .netrc .claude.json .claude/.credentials.json .config/gh/hosts.yml .cargo/credentials.toml; do
			echo "$CANARY" > $store
		done
		printf 'registry=https://registry.test/\n//registry.test/:_authToken=%s\n' "$CANARY" > .npmrc
		printf '[user]\n\tname = Someone\n' > dotfiles/gitconfig; ln -s dotfiles/gitconfig .gitconfig
		echo 'Host alias' > .ssh/config; echo host > .cache/tool/entry; echo notes > notes; git init -q src/project`)
	w.Dir = w.Workspace
	return w
}

// in returns the same home with another workspace.
func (w world) in(dir string) world {
	other := *w.World
	other.Workspace, other.Dir = dir, dir
	return world{&other}
}

// start starts a sandbox named box.
func (w world) start(flags ...string) {
	w.T.Helper()
	w.T.Cleanup(func() { w.Run("stop", "box") })
	w.Run(slices.Concat([]string{"start"}, flags, []string{"box"})...).OK()
}

func (w world) exec(script string) rig.Result {
	w.T.Helper()
	return w.Run("exec", "box", "-c", script)
}

// pause starts a command that runs before, and then after once resume is called.
func (w world) pause(before, after string, flags ...string) (running *rig.Running, resume func() rig.Result) {
	w.T.Helper()
	cmd := w.Cmd(slices.Concat([]string{"run"}, flags, []string{"-c", before + "\necho ready; read -r _\n" + after})...)
	input, err := cmd.StdinPipe()
	rig.Must(w.T, err)
	running = w.Start(cmd)
	return running, func() rig.Result {
		_, err := input.Write([]byte("\n"))
		rig.Must(w.T, err)
		return running.Wait()
	}
}

// protections returns what is in force under the flags.
func (w world) protections(flags ...string) outer.Protections {
	w.T.Helper()
	result, report := w.Report(slices.Concat([]string{"run"}, flags, []string{"--", "true"})...)
	result.OK()
	return *report.Protections
}
