//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestDryRunAndPinChangeNothing(t *testing.T) {
	w := world(t, hasClaude+" .env; echo _authToken=hunter2 >~/.npmrc")
	before := tree(w, w.Root)
	rules := flags("--read absent --hide .env --mount ../outside:/data")
	w.Sh("touch ran", append(rules, "--dry-run", "--report", "report")...).OK().Shows("placeholder: "+w.Path("absent"), "hide   "+w.Path(".env"), "--unshare-user")
	w.Run(append([]string{"pin"}, rules...)...).OK()
	same(w, tree(w, w.Root), before)
}

func TestClean(t *testing.T) {
	w := world(t, hasClaude+" .env $OUTSIDE/kept")
	const cache = `"${GOCACHE:-$HOME/.cache/go-build}"` // Only a mirror needs the variable.
	w.Sh("mkdir -p " + cache + "/a/b && cd " + cache + ` && touch a/b/f && ln -s $OUTSIDE a/link && chmod 0 a/b && chmod 500 a`).OK()
	killed, _ := pause(w, "true")
	w.Dir = w.Outside
	_, resume := pause(w, "probe read ../work/.env; mkdir -p "+cache, "--hide", w.Path(".env"))
	rig.Must(t, killed.Process.Kill())
	killed.Wait()

	w.Run("clean").OK().Says("running sandboxes: 1")
	resume().OK().Prints("EACCES\n")
	w.Run("clean").OK().Quiet().Shows("freed ")
	same(w, w.Host("find ~/.cache/airlock -mindepth 2; ls -A . ../work"), ".:\nkept\n\n../work:\n.env\nfile\n")
	w.Sh("echo ran").OK().Prints("ran\n")
}
