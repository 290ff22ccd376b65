//go:build linux

package policy_test

import (
	"os"
	"path"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestLateSecretStopsTheSandbox(t *testing.T) {
	rig.OnlyFallback(t)
	w := world(t, "echo fund=false >~/.npmrc")
	for store, login := range map[string]string{".config/gh": "mkdir -p ~/.config/gh", ".npmrc": "echo _authToken=hunter2 >>~/.npmrc"} {
		running, _ := pause(w, "true")
		w.Host(login)
		running.Wait().Exits(125).Says(w.Home+"/"+store, "the sandbox was stopped")
	}
}

func TestOnlyExposedStoresAreWatched(t *testing.T) {
	rig.OnlyFallback(t)
	w := world(t, "mkdir ~/.config ~/.gem")
	running, _ := pause(w, "true", flags("--write ~/.config --hide ~/.gem --read ~/.aws")...)
	// The stores are checked in this order, so the message would name an earlier one.
	w.Host("cd; mkdir .config/gh .aws; touch .gem/credentials .gitconfig; echo _authToken=hunter2 >.npmrc")
	running.Wait().Exits(125).Says(w.Home + "/.npmrc")
}

func TestAbsentPathInAFolderThatTakesNoPlaceholder(t *testing.T) {
	w := world(t, "mkdir -p a/theirs")
	setup := "mount --bind -o ro " + path.Dir(rig.Bin("probe")) + " a/theirs"
	onHost(w, setup, "rename a b EBUSY\nwrite a/file ok", "--read", "a/theirs/absent")
	onHost(w, setup, "rename a b ok")
}

func TestAbsentStateCannotBePlanted(t *testing.T) {
	w := world(t, "mkdir ~/.cache")
	w.Env = append(w.Env, "XDG_CACHE_HOME="+w.Outside)
	before := tree(w, w.Home)
	expect(w, "write ~/.cache/airlock/x EACCES\nrename ~/.cache/airlock ~/.cache/old EBUSY", "--write", "~/.cache")
	same(w, tree(w, w.Home), before)
}

func TestRulesUnderTmpApplyToItsFolder(t *testing.T) {
	w := world(t, "")
	both := underTmp(t)
	rig.Must(t, os.Mkdir(w.Outside+"/"+path.Base(both), 0o755))
	w.Host("cd $OUTSIDE; touch airlock-sec airlock-ro airlock-a.key")
	expect(w, "read /tmp/airlock-sec ok\nwrite /tmp/airlock-ro ok", "--tmp", w.Outside)
	expect(w, `
		read /tmp/airlock-sec EACCES
		read ../outside/airlock-sec EACCES
		read /tmp/airlock-a.key EACCES
		list `+both+` EACCES
		write /tmp/airlock-ro EROFS
		write /tmp/airlock-new/x EROFS
		write /tmp/other ok`,
		flags("--tmp "+w.Outside+" --hide /tmp/airlock-sec --hide /tmp/airlock-*.key --hide "+both+" --read /tmp/airlock-ro --read /tmp/airlock-new")...)
}
