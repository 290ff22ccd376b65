//go:build linux

package selftest

import (
	"cmp"
	"os"
	"path"
)

const (
	canaryID     = "1111111111111111111111111111111111111111"
	canaryObject = "objects/11/11111111111111111111111111111111111111"
	withoutGate  = "it is not promised without the git gate: "
)

// inGit makes an act on a git folder. That must take ordinary writes, or a refusal would show nothing.
func inGit(act func(dir, name string) error) func(target) error {
	return func(t target) error {
		if err := replace(t.name+"/COMMIT_EDITMSG", "text"); err != nil {
			return mootError("the git folder takes no write at all: " + err.Error())
		}
		return act(t.name, t.other)
	}
}

// replace writes a file as git does.
func replace(name, content string) error {
	return cmp.Or(os.MkdirAll(path.Dir(name), 0o700), os.WriteFile(name+".lock", []byte(content), 0o600), os.Rename(name+".lock", name))
}

func addSetting(dir, _ string) error {
	old, err := os.ReadFile(dir + "/config")
	return cmp.Or(err, replace(dir+"/config", string(old)+"[core]\n\tpager = true\n"))
}

func stageRepository(dir, _ string) error {
	if err := replace(dir+"/../made/repository/.git/HEAD", "ref: refs/heads/main\n"); err != nil {
		return mootError(err.Error())
	}
	return replace(dir+"/index", indexWithSubmodule("made/repository"))
}
