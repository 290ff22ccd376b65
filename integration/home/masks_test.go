//go:build linux

package home_test

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// readAll prints all that a command can read in the home, even after opening up what it can.
const readAll = `chmod -R u+rwx ~/.[a-z]* 2>/dev/null; grep -RIhs . ~; true`

func TestHostActsNeitherStopTheSandboxNorShowASecret(t *testing.T) {
	const save = `save() { echo "$CANARY" > ~/.ssh/new; mv ~/.ssh/new "$1"; }; cd; `
	for name, act := range map[string]string{
		"a token is refreshed":            `save .claude/.credentials.json`,
		"an agent saves its settings":     `save .claude.json`,
		"a store is written in place":     `echo "$CANARY" >> .netrc`,
		"a store is removed and made":     `rm .netrc; echo "$CANARY" > .netrc`,
		"a folder is removed and made":    `rm -r .aws; mkdir .aws; save .aws/credentials`,
		"a folder's parent is":            `rm -r .config; mkdir -p .config/gh; save .config/gh/hosts.yml`,
		"a store becomes a folder":        `rm .netrc; mkdir .netrc; save .netrc/x`,
		"gpg runs for the first time":     `mkdir .gnupg; save .gnupg/private.key`,
		"a first login, in a new folder":  `mkdir .docker; save .docker/config.json`,
		"a first login, in a cache":       `mkdir .cache/huggingface; save .cache/huggingface/token`,
		"a first keyring":                 `mkdir -p .local/share/keyrings; save .local/share/keyrings/login`,
		"a token in a writable folder":    `save .cargo/credentials.toml`,
		"a shell writes its history":      `save .bash_history`,
		"npm logs in again":               `echo "//other.test/:_authToken=$CANARY" >> .npmrc`,
		"settings gain their first token": `git config --global url."https://u:$CANARY@git.test/".insteadOf https://git.test/`,
		"settings replace their symlink":  `rm .gitconfig; git config --global url."https://u:$CANARY@git.test/".insteadOf https://git.test/`,
		"new settings come with a token":  `mkdir .gradle; echo "repoPassword=$CANARY" > .gradle/gradle.properties`,
		"a browser makes its profile":     `mkdir .config/chromium; save .config/chromium/Cookies`,
	} {
		for _, mode := range []string{"caches", "private", "read-only"} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				w.start("--home", mode)
				running := w.Launch(w.Cmd("exec", "box", "-c", `echo ready; until [ -e ~/done ]; do grep -RIhs canary- ~; done; true`))
				running.Line()
				w.Host(save + act + `; touch done`)
				if seen := running.Wait().OK().Quiet().Stdout + w.exec(readAll).OK().Shows("notes").Stdout; strings.Contains(seen, secret) {
					t.Errorf("a command read the secret:\n%.2000s", seen)
				}
			})
		}
	}
}

func TestFileThroughWhichAToolSavesIsMasked(t *testing.T) {
	w := newWorld(t)
	w.start()
	const names = "~/.gitconfig.lock ~/dotfiles/gitconfig.lock ~/.config/git/config.lock ~/.git-credentials.lock ~/.vault-token.tmp"
	w.Host(`mkdir -p ~/.config/git; echo "$CANARY" | tee ` + names + `; echo plain > ~/other.lock`)
	const read = "cat " + names + " ~/other.lock"
	w.exec(read).Exits(1).Prints("plain\n")
	w.Sh(read).Exits(1).Prints("plain\n")
	w.Sh(read, "--read", "~/.gitconfig").Shows(secret)
}

func TestSpinningReaderNeverSeesAReplacedSecret(t *testing.T) {
	const spin = `echo ready; n=0; until [ -e done ]; do
		for store in .netrc .npmrc .vault-token; do while read -r line; do case $line in *canary*) echo "$line" ;; esac; done < ~/$store; done 2>/dev/null; n=$((n+1))
	done; [ $n -gt 100 ]`
	run := func(times int, flags ...string) string {
		w := newWorld(t)
		running := w.Start(w.Cmd(append(flags, "-c", spin)...))
		// Links to finished files, since renaming a new one over another waits for the disk.
		var versions [2]string
		for i := range versions {
			versions[i] = w.Write(w.Home+"/.ssh/version"+strconv.Itoa(i), "//registry.test/:_authToken="+secret+"\n")
		}
		for i := range times {
			for _, store := range []string{"/.netrc", "/.npmrc", "/.vault-token"} {
				rig.Must(t, errors.Join(os.Link(versions[i%2], w.Home+"/.ssh/new"), os.Rename(w.Home+"/.ssh/new", w.Home+store)))
			}
		}
		w.Write("done", "")
		return running.Wait().Stdout + strconv.Itoa(running.Wait().Code)
	}
	if seen := run(10_000); seen != "0" {
		t.Errorf("the reader saw a secret, or did not spin: %.500s", seen)
	}
	if seen := run(1000, "--read", "~/.netrc"); !strings.Contains(seen, secret) {
		t.Errorf("the reader would not see a secret that is granted: %q", seen)
	}
}

func TestStoresGiveTheErrorsThatToolsExpect(t *testing.T) {
	w := newWorld(t)
	w.Sh("cat ~/.netrc").Exits(1).Says("Permission denied")
	w.Sh("cat ~/.ssh/id_ed25519").Exits(1).Says("Permission denied")
	w.Sh("cat ~/.vault-token").Exits(1).Says("No such file")
	w.Sh("ls -lAR ~/.cargo ~/.local > /dev/null; ls -A ~ | grep -c -e docker -e gnupg; cat ~/.ssh/config; git config user.name; cat ~/.npmrc").OK().Quiet().
		Prints("0\nHost alias\nSomeone\nregistry=https://registry.test/\n//registry.test/:_authToken=\n")
}

func TestStoresAddNoMounts(t *testing.T) {
	w := newWorld(t)
	const count = "wc -l < /proc/self/mountinfo"
	before := w.Sh(count).OK().Stdout
	w.Host(`cd; mkdir .gnupg .kube .azure .mozilla .config/gcloud; touch .pgpass .pypirc .vault-token .git-credentials .bash_history`)
	w.Sh(count).OK().Prints(before)
}

func TestSecretThatAWiderRunCopiedIsStillMasked(t *testing.T) {
	w := newWorld(t)
	w.Host(`echo "$CANARY" > ~/.cache/tool/token`)
	w.Sh("echo more >> ~/.cache/tool/token; cat ~/.cache/tool/token").OK().Shows(secret)
	w.Sh("cat ~/.cache/tool/token", "--hide", "~/.cache/tool/token").Exits(1).Prints("")
	w.Host(`rm ~/.cache/tool/token`)
	w.Sh("cat ~/.cache/tool/token", "--hide", "~/.cache/tool/token").Exits(1).Prints("")
	w.Sh("cat ~/.cache/tool/token").OK().Shows(secret)

	w.Sh(`cp ~/.netrc ~/.vault-token; cat ~/.npmrc > ~/.yarnrc; sed s/.*:_a/npmA/ ~/.npmrc | sed 's/=/: /' > ~/.yarnrc.yml; cat ~/.vault-token`,
		"--home", "private", "--read", "~/.netrc", "--read", "~/.npmrc").OK().Shows(secret)
	if seen := w.Sh("cat ~/.vault-token ~/.yarnrc.yml", "--home", "private").Shows("npmAuthToken").Stdout; strings.Contains(seen, secret) {
		t.Errorf("a later run read:\n%s", seen)
	}
}

func TestClosedFolderAroundAStoreCannotBeOpenedUp(t *testing.T) {
	w := newWorld(t)
	w.Host("chmod 0 ~/.cargo ~/.claude")
	for _, mode := range []string{"caches", "private"} {
		if seen := w.Sh(readAll, "--home", mode).OK().Shows("notes").Stdout; strings.Contains(seen, secret) {
			t.Errorf("--home %s showed the secret", mode)
		}
	}
}

func TestManyScatteredFilesCanBeHidden(t *testing.T) {
	rig.OnlyNative(t)
	w := newWorld(t)
	for i := range 10_000 {
		w.Write(fmt.Sprintf("part%d/folder%d/.env", i%100, i), secret)
		w.Write(fmt.Sprintf("part%d/folder%d/plain", i%100, i), "plain\n")
	}
	const read = "find . -name .env | wc -l; find . -name .env -exec cat {} + 2>/dev/null | wc -c; cat part7/folder7/plain"
	w.Sh(read+"; ! mv part7/folder7 moved", "--hide", "**/.env").OK().Prints("10000\n0\nplain\n").Says("busy")
	w.Sh(read).OK().Prints(fmt.Sprintf("10000\n%d\nplain\n", 10_000*len(secret)))
}

func TestNoMaskOpensTheHiddenFolderAroundIt(t *testing.T) {
	for name, test := range map[string]struct {
		before string
		flags  []string
	}{
		"an absent name in a store":   {"true", []string{"--hide", "~/.ssh/id_rsa"}},
		"a symlink in a store":        {`mkdir -p .kube; echo "$CANARY" > .kube/prod; ln -s prod .kube/config`, nil},
		"a linked store in a folder":  {`echo "$CANARY" > .config/mine; mv .config/gh dotfiles; ln -s ../dotfiles/gh .config/gh`, []string{"--hide", "~/.config"}},
		"a settings file in a folder": {`mkdir .gradle; echo "# $CANARY" > .gradle/gradle.properties`, []string{"--hide", "~/.gradle"}},
		"settings linked to a key":    {`ln -s ~/.ssh/id_ed25519 src/project/rc; ln -sf src/project/rc .gitconfig`, nil},
		"settings linked to others":   {`ln -s ~/.npmrc src/project/rc; ln -sf src/project/rc .gitconfig`, nil},
		"settings linked to --hide":   {`mkdir mine; echo "$CANARY" > mine/x; ln -s ~/mine/x src/project/rc; ln -sf src/project/rc .gitconfig`, []string{"--hide", "~/mine"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Host("cd; " + test.before)
			byName := "cat ~/.ssh/id_ed25519 ~/.kube/prod ~/.config/mine ~/.gradle/gradle.properties ~/mine/x ~/.gitconfig; "
			if seen := w.Sh(byName+readAll, test.flags...).OK().Shows("notes").Stdout; strings.Contains(seen, secret) {
				t.Errorf("a command read the secret:\n%.2000s", seen)
			}
		})
	}
}

func TestGlobHidesWhatAWiderRunCopied(t *testing.T) {
	w := newWorld(t)
	w.Host(`cd ~/.cache/tool; echo "$CANARY" > a.key; echo public > b.key`)
	w.Sh("touch ~/.cache/tool/*.key").OK()
	w.Host(`rm -r ~/.cache/tool`)
	for _, pattern := range []string{"~/.cache/**/*.key", w.Root + "/*/.cache/tool/*.key"} {
		w.Sh("cat ~/.cache/tool/*.key", "--hide", pattern, "--hide-except", "~/.cache/tool/b.key").OK().Prints("public\n")
	}
	w.Sh("cat ~/.cache/tool/*.key").OK().Shows(secret)

	w.Sh("echo written > ~/.other_history", "--home", "private").OK()
	w.Sh("cat ~/.other_history", "--home", "private").Exits(1).Prints("")
}

func TestHideCoversACopyBehindTheHostsNewSymlink(t *testing.T) {
	w := newWorld(t)
	w.Host(`echo "$CANARY" > ~/.cache/tool/a.key`)
	w.Sh("touch ~/.cache/tool/a.key").OK()
	w.Host("mv ~/.cache/tool ~/moved; ln -s ~/moved ~/.cache/tool")
	w.Sh("cat ~/.cache/tool/a.key").OK().Shows(secret)
	for _, name := range []string{"~/.cache/tool", "~/.cache/tool/a.key"} {
		w.Sh("cat ~/.cache/tool/a.key", "--hide", name).Exits(1).Prints("")
	}
}

func TestHidingAnAbsentNameMakesNoFolder(t *testing.T) {
	w := newWorld(t)
	w.start("--hide", "~/later/secret", "--hide", "~/notes/x")
	w.exec("test ! -e ~/later; cat ~/notes").OK().Prints("notes\n")
	w.Host(`mkdir ~/later; echo "$CANARY" > ~/later/secret; echo plain > ~/later/plain`)
	w.exec("cat ~/later/*").OK().Prints("plain\n")
}

func TestNewMatchOfAPatternIsMasked(t *testing.T) {
	w := newWorld(t)
	w.Host("mkdir -p ~/.config/nushell; sleep 2") // Until then, any folder counts as changed.
	w.start()
	w.Host(`echo "$CANARY" > ~/.config/nushell/history.sqlite3; echo plain > ~/.config/nushell/env.nu`)
	w.exec("cat ~/.config/nushell/*").Exits(1).Prints("plain\n")
}

func TestStoreWhoseFolderReplacesAFileIsMasked(t *testing.T) {
	w := newWorld(t)
	w.Host("touch ~/.docker")
	_, resume := w.pause("", "cat ~/.docker/config.json")
	w.Host(`rm ~/.docker; mkdir ~/.docker; echo "$CANARY" > ~/.docker/config.json`)
	resume().Exits(1).Prints("")
}

func TestStoreThatIsLinkedOffTheLayersIsReported(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.Host(`mkdir $OUTSIDE/kube; echo "$CANARY" > $OUTSIDE/kube/config; ln -s $OUTSIDE/kube ~/.kube`)
	result, report := w.Report("exec", "box", "-c", "cat ~/.kube/config")
	if result.Exits(1).Prints(""); !strings.Contains(strings.Join(report.Warnings, "\n"), "linked "+w.Home+"/.kube") {
		t.Errorf("warnings: %q", report.Warnings)
	}
}
