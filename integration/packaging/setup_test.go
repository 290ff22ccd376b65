//go:build linux

package packaging

import (
	"os"
	"testing"
)

// mocks returns a PATH setting under which these scripts stand in for programs.
func (b bench) mocks(scripts map[string]string) string {
	for name, script := range scripts {
		b.Write(b.Root+"/mocks/"+name, "#!/bin/sh\n"+script+"\n")
	}
	return "PATH=" + b.Root + "/mocks:" + os.Getenv("PATH")
}

func TestDemo(t *testing.T) {
	b := newBench(t)
	b.build(b.clone(), "make", "demo").OK().Shows("\nhello\n", "Read-only file system", "Permission denied", "The sandbox works")
}

func TestWithoutTheRightToInstall(t *testing.T) {
	b := newBench(t)
	clone := b.clone()
	b.Write(clone+"/packaging/tools.txt", "run sh dash\nrun absent-program first\ntest /absent/*/file second\nlint absent-program third\n")
	path := b.mocks(map[string]string{"id": "echo 1000", "sudo": "exit 1", "apt-get": "echo called apt-get"})
	const line = "\n  sudo apt-get update && sudo apt-get install -y --no-install-recommends "
	b.build(clone, path, "make", "demo").Exits(2).Prints("").Says(line + "first\n")
	b.build(clone, path, "make", "test").Exits(2).Prints("").Says(line + "first second\n")
}

func TestOldGo(t *testing.T) {
	b := newBench(t)
	path := b.mocks(map[string]string{"go": "echo go version go1.9.7 linux/amd64"})
	b.build(checkout, path, "make", "toolchain").Exits(2).Says("Go 1.9.7 is too old", "hint: install Go")
}
