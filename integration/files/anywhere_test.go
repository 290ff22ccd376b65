//go:build linux

package files_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestAnywhereReadsWhatCommandsRead(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	file, key, npmrc := w.Write(w.Outside+"/file", "text"), w.Write(w.Home+"/.aws/key", "secret"), w.Write(w.Home+"/.npmrc", "_authToken=secret\n")
	w.Write(w.Home+"/.aws/config", "granted")
	w.Host("ln -s $OUTSIDE/file link; ln -s ~/.aws/key key; echo secret >.env; echo secret >~/.netrc")
	policy := []string{"--hide", ".env", "--read", "~/.aws/config"}
	startNamed(w, policy...)
	for _, flags := range [][]string{policy, {"--in", "box"}} {
		run := func(args ...string) rig.Result { return w.Run(slices.Concat(args, flags)...) }
		for _, command := range []string{"read", "ls", "stat"} {
			run(command, file).Exits(65).Says(escapes, "--anywhere")
			run(command, key).Exits(65).Says(escapes)
			for _, hidden := range []string{key, "key", ".env", w.Home + "/.netrc", w.Home + "/.aws/absent"} {
				run(command, "--anywhere", hidden).Exits(65).Prints("").Says("is hidden")
			}
		}
		run("read", "--anywhere", file).OK().Prints("text")
		run("read", "--anywhere", "link").OK().Prints("text")
		run("read", "--anywhere", npmrc).OK().Prints("_authToken=\n")
		run("read", "--anywhere", w.Home+"/.aws/config").OK().Prints("granted")
		run("read", "--anywhere", w.Outside+"/absent").Exits(66)
		run("read", "--anywhere", "/dev/zero").Exits(65).Says("not a regular file")
		run("ls", "--anywhere", w.Outside).OK().Prints("file\n")
		run("ls", "--anywhere", "--json", w.Home).OK().Shows(`"hidden":`)
		run("stat", "--anywhere", file).OK().Shows("file 0644 4 ")
	}
	w.Run("read", "--anywhere", "--profile", "strict", file).Exits(66)
	w.Run("rm", "--anywhere", file).Refused("anywhere")
}

func TestAnywhereInGoChangesNothingOutside(t *testing.T) {
	t.Parallel()
	w, ctx := rig.New(t), t.Context()
	file := w.Write(w.Outside+"/file", "text")
	for _, files := range []*outer.Files{outer.FilesOf(w.Policy()), start(w).Files()} {
		files.Anywhere = true
		var content bytes.Buffer
		if rig.Must(t, files.Read(ctx, file, &content)); content.String() != "text" {
			t.Errorf("read %q", &content)
		}
		for _, err := range []error{files.Write(ctx, file, strings.NewReader("new")), files.Remove(ctx, file), files.RemoveAll(ctx, w.Outside)} {
			if !errors.Is(err, outer.ErrPathEscapes) {
				t.Errorf("got %v", err)
			}
		}
		holds(w, file, "text")
	}
}
