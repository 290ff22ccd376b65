//go:build linux

// Package limits_test covers devices, and the limits that need no cgroup. The guests of integration/hosts cover the rest.
package limits_test

import (
	"errors"
	"os"
	"path"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m, replaceHost) }

// standIns are all /dev/zero by their numbers.
var standIns = []string{"dri/card0", "dri/renderD128", "nvidia0", "nvidiactl", "nvidia-caps/nvidia-cap1", "kfd", "dxg", "stand-in"}

// replaceHost gives the tests' own mount namespace a /dev of stand-ins, and no cgroups.
func replaceHost() error {
	if !rig.IsRoot() {
		return nil
	}
	err := errors.Join(unix.Mount("tmpfs", "/dev", "tmpfs", 0, "mode=755"), unix.Mount("tmpfs", "/sys/fs/cgroup", "tmpfs", 0, "mode=755"))
	if err != nil {
		return err
	}
	node := func(name string, major, minor uint32) {
		name = "/dev/" + name
		err = errors.Join(err, os.MkdirAll(path.Dir(name), 0o755), unix.Mknod(name, unix.S_IFCHR, int(unix.Mkdev(major, minor))), os.Chmod(name, 0o666))
	}
	for name, minor := range map[string]uint32{"null": 3, "zero": 5, "full": 7, "random": 8, "urandom": 9} {
		node(name, 1, minor)
	}
	node("tty", 5, 0)
	node("ptmx", 5, 2)
	for _, name := range standIns {
		node(name, 1, 5)
	}
	return errors.Join(err, os.Mkdir("/dev/pts", 0o755), unix.Mount("devpts", "/dev/pts", "devpts", 0, "ptmxmode=666"),
		os.Mkdir("/dev/dri/by-path", 0o755), os.Symlink("../card0", "/dev/dri/by-path/first"), os.Symlink("stand-in", "/dev/alias"),
		os.WriteFile("/dev/dri/file", nil, 0o644))
}

func newWorld(t *testing.T) *rig.World {
	t.Helper()
	if _, err := os.Stat("/dev/stand-in"); err != nil {
		t.Skip("only root can make the stand-in host")
	}
	t.Parallel()
	return rig.New(t)
}
