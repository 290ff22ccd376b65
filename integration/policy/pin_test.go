//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// pin saves the pinned policy for the flags, and returns the flags that use it.
func pin(w *rig.World, flags ...string) []string {
	w.T.Helper()
	return []string{"--policy", w.Write(w.Root+"/pinned.json", w.Run(append([]string{"pin"}, flags...)...).OK().Stdout)}
}

func TestPinnedPolicyWorksFromAnywhere(t *testing.T) {
	w := world(t, "touch .env; ln -s outside ../link")
	pinned := pin(w, flags("--write ../link --hide **/.env --read absent")...)
	w.Host("ln -sfn home ../link")
	w.Dir = "/"
	expect(w, "write a ok\nwrite $OUTSIDE/a ok\nwrite ~/a EROFS\nread .env EACCES\nwrite absent/a EROFS", pinned...)
}

func TestPinnedContainerLayout(t *testing.T) {
	w := world(t, "touch .env")
	pinned := pin(w, strict(flags("--mount .:/workspace:rw --chdir /workspace --hide .env")...)...)
	w.Dir = "/"
	expect(w, "write /workspace/a ok\nread .env EACCES\nlist "+w.Workspace+" ENOENT", pinned...)
}

func TestPinnedPathChanged(t *testing.T) {
	for name, c := range map[string]struct{ change, code string }{
		"removed":          {"rmdir a/b", "path-vanished"},
		"made again":       {"rmdir a/b; mkdir a/b", "path-replaced"}, // ext4 gives it the same inode number.
		"a link":           {"mv a/b a/c; ln -s c a/b", "path-replaced"},
		"parent is a link": {"mv a c; ln -s c a", "path-replaced"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t, "mkdir -p $OUTSIDE/a/b")
			pinned := pin(w, "--write", w.Outside+"/a/b")
			expect(w, "write $OUTSIDE/a/b/f ok\nremove $OUTSIDE/a/b/f ok", pinned...)
			w.Host("cd $OUTSIDE; " + c.change)
			before := tree(w, w.Outside)
			refusal(w, pinned, c.code, w.Outside+"/a/b")
			same(w, tree(w, w.Outside), before)
		})
	}
}

func TestPathsThatAreNotUTF8(t *testing.T) {
	w := world(t, "mkdir $OUTSIDE/caf\xe9 d\xff; touch d\xff/cl\xe9 d\xff/\xfe.pem")
	rules := []string{"--write", w.Outside + "/caf\xe9", "--hide", "d\xff/cl\xe9", "--hide", "**/*.pem", "--read", "no\xff"}
	for _, given := range [][]string{rules, pin(w, rules...)} {
		expect(w, "write $OUTSIDE/caf\xe9/a ok\nread d\xff/cl\xe9 EACCES\nread d\xff/\xfe.pem EACCES\nwrite no\xff/a EROFS", given...)
	}
}
