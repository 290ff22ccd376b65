//go:build linux

// Package git_test tests --git commit behind the gate, with real gits.
package git_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// flavour is a git, and the formats of its new repositories.
type flavour struct{ name, program, env string }

var (
	plain    = flavour{"the system's git", "git", ""}
	reftable = flavour{"reftable", "git-new", "GIT_DEFAULT_REF_FORMAT=reftable GIT_DEFAULT_HASH=sha256"}
	flavours = []flavour{plain, {"a new git", "git-new", ""}, reftable}
)

type world struct{ *rig.World }

// project is a repository with two branches, a remote, a submodule that is not checked out, and a hook.
const project = `
git config --global user.name n; git config --global user.email n@example.com
git config --global init.defaultBranch main; git config --global protocol.file.allow always; git config --global advice.detachedHead false
cd $OUTSIDE
git init -q deep; git -C deep commit -q --allow-empty -m deep
git init -q lib; echo lib >lib/file; ln -s file lib/link; git -C lib submodule -q add ../deep; git -C lib add .; git -C lib commit -qm lib
git init -q first; cd first; echo 1 >a; mkdir d; seq 1000 >d/b; git submodule -q add ../lib; git add .; git commit -qm one
git switch -qc topic; echo topic >t; git add t; git commit -qm topic; git switch -q main; git tag -am v1 v1
git clone -q --bare . ../remote.git
cd "$WORKSPACE"; git clone -q $OUTSIDE/remote.git .
printf '#!/bin/sh\ntest ! -e fix || { rm fix; echo fixed >>a; git add a; }\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
`

func newWorld(t *testing.T, f flavour) world {
	t.Helper()
	rig.OnlyGate(t)
	rig.Need(t, f.program)
	t.Parallel()
	w := world{rig.New(t)}
	program, err := exec.LookPath(f.program)
	rig.Must(t, err)
	program, err = filepath.EvalSymlinks(program)
	rig.Must(t, err)
	w.Write(w.Root+"/bin/git", "#!/bin/sh\nexec "+program+` "$@"`+"\n")
	w.Env = append(w.Env, "WORKSPACE="+w.Workspace, "PATH="+w.Root+"/bin:"+strings.TrimSpace(w.Host("echo $PATH")),
		"GIT_AUTHOR_DATE=@1700000000 +0000", "GIT_COMMITTER_DATE=@1700000000 +0000", "GIT_EDITOR=true")
	w.Env = append(w.Env, strings.Fields(f.env)...)
	w.Host(project)
	return w
}

func eachFlavour(t *testing.T, test func(*testing.T, world)) {
	t.Parallel()
	for _, f := range flavours {
		t.Run(f.name, func(t *testing.T) { test(t, newWorld(t, f)) })
	}
}

// inside runs a script under --git commit.
func (w world) inside(script string, flags ...string) rig.Result {
	w.T.Helper()
	return w.Sh(script, append([]string{"--git", "commit"}, flags...)...)
}

func (w world) same(got, want string) {
	w.T.Helper()
	if got != want {
		w.T.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
