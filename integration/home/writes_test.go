//go:build linux

package home_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// hostHome lists the host's home, less the workspace and Airlock's state.
func (w world) hostHome() string {
	return w.Host(`cd; find . -path ./.cache/airlock -prune -o -path ./src/project -prune -o -printf '%p %m\n' -type f -exec cksum {} \; | sort`)
}

func TestWhereEachModeWrites(t *testing.T) {
	caches := []string{".cache/tool/entry", ".cache/new/x", ".cache/huggingface/hub/x", ".local/share/x", ".local/state/x", ".npm/x", ".m2/repository/x", "go/pkg/mod/x", ".cargo/registry/x"}
	others := []string{"notes", ".bashrc", "src/other/x", ".config/tool/x", ".local/bin/x", ".docker/x", "go/src/x", "new/x"}
	for mode, writable := range map[string][2]bool{"read-only": {false, false}, "caches": {true, false}, "private": {true, true}} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t)
			before := w.hostHome()
			for i, names := range [][]string{caches, others} {
				for _, name := range names {
					result := w.Sh(fmt.Sprintf(`f=~/%s; mkdir -p "${f%%/*}" && echo mine > "$f"`, name), "--home", mode)
					if !writable[i] {
						result.Says("Read-only file system")
						continue
					}
					result.OK().Quiet()
					w.Sh("cat ~/"+name, "--home", mode).OK().Prints("mine\n")
				}
			}
			if after := w.hostHome(); after != before {
				t.Errorf("the host's home was:\n%s\nand is:\n%s", before, after)
			}
		})
	}
}

func TestWritesBelongToOneWorkspaceAndMode(t *testing.T) {
	w := newWorld(t)
	const read = "cat ~/.cache/tool/entry"
	w.Sh(read + "; echo mine > ~/.cache/tool/entry").OK().Prints("host\n")
	w.Sh(read).OK().Prints("mine\n")
	w.in(w.Home + "/src/other").Sh(read).OK().Prints("host\n")
	for _, flags := range [][]string{{"--home", "private"}, {"--home", "read-only"}, {"--profile", "read-only"}, {"--write", "~/.cache/tool"}} {
		w.Sh(read, flags...).OK().Prints("host\n")
	}
	w.Host("cd ..; rm -rf project; mkdir project")
	w.Sh(read).OK().Prints("host\n")
}

func TestRemovalsLastToo(t *testing.T) {
	w := newWorld(t)
	w.Sh("rm -r ~/.cache/tool && mkdir ~/.cache/tool && touch ~/.cache/tool/fresh").OK()
	w.Sh("ls ~/.cache/tool; rm ~/.cache/tool/fresh").OK().Prints("fresh\n")
	w.Sh("ls ~/.cache/tool").OK().Prints("")
	w.Host("test -e ~/.cache/tool/entry")
}

func TestGrantsOutrankTheLayer(t *testing.T) {
	w := newWorld(t)
	for _, mode := range []string{"caches", "private"} {
		w.Sh("echo "+mode+" > ~/.cache/tool/entry", "--home", mode, "--write", "~/.cache/tool").OK()
		if got := w.Read(w.Home + "/.cache/tool/entry"); got != mode+"\n" {
			t.Errorf("--write under --home %s left %q on the host", mode, got)
		}
		for _, dir := range []string{"~/.cache", "~/.cache/tool"} {
			w.Sh("touch ~/.cache/tool/x", "--home", mode, "--read", dir).Exits(1).Says("Read-only")
		}
		w.Sh("touch x", "--home", mode, "--profile", "read-only").Exits(1).Says("Read-only")
		w.Sh("touch .git/x", "--home", mode).Exits(1).Says("Read-only")
	}
}

func TestSettingsWrittenInsideLast(t *testing.T) {
	w := newWorld(t)
	w.Sh("git config --global user.email me@example.com; echo color=false >> ~/.npmrc; echo 'nodeLinker: pnp' > ~/.yarnrc.yml", "--home", "private").OK()
	w.Sh("git config user.name; git config user.email; tail -qn1 ~/.npmrc ~/.yarnrc.yml", "--home", "private").OK().
		Prints("Someone\nme@example.com\ncolor=false\nnodeLinker: pnp\n")
}

func TestCachesThatHaveBeenMoved(t *testing.T) {
	w := newWorld(t)
	w.Host(`cd; mkdir ../outside/cache ../outside/gradle; echo host > ../outside/gradle/entry; ln -s ../outside/gradle .gradle`)
	w.Env = append(w.Env, "XDG_CACHE_HOME="+w.Outside+"/cache", "GOCACHE="+w.Outside+"/absent/go", "CARGO_HOME="+w.Home+"/tools/cargo")
	const each = `for dir in "$XDG_CACHE_HOME" "$GOCACHE" "$CARGO_HOME" ~/.gradle; do %s; done`
	w.Sh(fmt.Sprintf(each, `mkdir -p "$dir"; echo mine > "$dir/x"`) + `; ! touch "$GOCACHE/../../x"`).OK()
	w.Sh(fmt.Sprintf(each, `cat "$dir/x"`) + "; cat ~/.gradle/entry").OK().Prints(strings.Repeat("mine\n", 4) + "host\n")
	w.Host(fmt.Sprintf(each, `test ! -e "$dir/x"`))
}

func TestParallelRunsAllKeepTheirWrites(t *testing.T) {
	w := newWorld(t)
	var resumes []func() rig.Result
	for i := range 8 {
		_, resume := w.pause(fmt.Sprintf("mkdir -p ~/.cache/shared; echo %d > ~/.cache/shared/%[1]d; echo whole > ~/.cache/tool/entry", i), "cat ~/.cache/tool/entry")
		resumes = append(resumes, resume)
	}
	for _, resume := range resumes {
		resume().OK().Quiet().Prints("whole\n")
	}
	w.Sh("cat ~/.cache/shared/* ~/.cache/tool/entry").OK().Prints("0\n1\n2\n3\n4\n5\n6\n7\nwhole\n")
}

func TestWritesSurviveAKill(t *testing.T) {
	w := newWorld(t)
	running, _ := w.pause("echo mine > ~/.cache/tool/entry", "")
	others := rig.Descendants(running.Process.Pid)
	rig.Must(t, running.Process.Kill())
	running.Wait()
	for _, pid := range others {
		rig.Eventually(t, "the mounter and the sandbox have died", func() bool { return strings.Trim(rig.ProcessState(pid), "Z") == "" })
	}
	w.Sh("cat ~/.cache/tool/entry").OK().Quiet().Prints("mine\n")
}

func TestEarlierRunCannotMoveALaterOnesMounts(t *testing.T) {
	w := newWorld(t)
	w.in(w.Home+"/src/project").Sh("rm -r ~/src/other ~/.cache/tool; ln -s / ~/src/other; ln -s / ~/.cache/tool", "--home", "private").OK()
	w.Sh("echo x > ~/src/other/f; echo x > ~/.cache/tool/f", "--home", "private", "--write", "~/src/other", "--write", "~/.cache/tool").OK()
	w.Host("test -f ~/src/other/f; test -f ~/.cache/tool/f")
}

func TestCleanSaysWhatItFreed(t *testing.T) {
	w := newWorld(t)
	w.Sh("head -c 3000000 /dev/zero > ~/.cache/tool/entry; mkdir -m 555 ~/.cache/closed").OK()
	result := w.Run("clean").OK()
	if said := result.Stdout + result.Stderr; !strings.Contains(said, "freed") || !strings.Contains(said, "MiB") {
		t.Errorf("clean said %q", said)
	}
	w.Sh("cat ~/.cache/tool/entry").OK().Prints("host\n")
}

func TestWorkspaceInAToolsFolderCannotSeemToWriteToAnother(t *testing.T) {
	w := newWorld(t)
	w.Host("mkdir -p ~/.local/share/agent/worktrees/one ~/.local/share/agent/worktrees/two")
	w.in(w.Home + "/.local/share/agent/worktrees/one").Sh("probe write x; probe write ../two/x; probe write ~/.local/share/x").OK().Prints("ok\nEROFS\nok\n")
}

func TestStoreBesideAWorkspaceInAToolsFolderIsMasked(t *testing.T) {
	w := newWorld(t)
	w.Host("mkdir -p ~/.cache/huggingface/project")
	inside := w.in(w.Home + "/.cache/huggingface/project")
	inside.start("--hide", "~/.cache/huggingface/private")
	w.Host(`cd ~/.cache/huggingface; echo "$CANARY" | tee token private; echo plain >plain`)
	inside.exec("cat ../plain ../token ../private").Exits(1).Prints("plain\n")
}

func TestRemovedSettingsStayRemoved(t *testing.T) {
	w := newWorld(t)
	w.Host("mkdir ~/.gradle; echo a=b > ~/.gradle/gradle.properties")
	w.Sh("rm ~/.gradle/gradle.properties").OK()
	w.Sh("ls -A ~/.gradle").OK().Prints("")
}
