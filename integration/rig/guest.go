//go:build linux

package rig

import (
	"errors"
	"os"
	"os/exec"
)

// UseInstalled stands in for [Main] in a guest, which is isolated already. The
// tests run on it as it is, with the programs on PATH, and keep their files in dir.
func UseInstalled(dir string) error {
	patience *= 4 // The processor is emulated.
	err := errors.Join(os.Setenv(baseVariable, dir), os.MkdirAll(dir+"/bin", 0o755), os.Mkdir(dir+"/scratch", 0o755))
	for _, name := range []string{"airlock", "probe"} {
		program, missing := exec.LookPath(name)
		err = errors.Join(err, missing, os.Symlink(program, Bin(name)))
	}
	return err
}
