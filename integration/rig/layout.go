//go:build linux

package rig

import (
	"os/exec"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// OnOtherHost prepares airlock on a host that looks different: it runs the
// script setup, which may mount, in a mount namespace of its own first.
func (w *World) OnOtherHost(setup string, args ...string) *exec.Cmd {
	w.T.Helper()
	Need(w.T, "mount", "unshare")
	script := setup + "\nexec \"$@\""
	airlock := slices.Concat([]string{Bin("airlock")}, Args(args...))
	if IsRoot() {
		return w.Program("unshare", slices.Concat([]string{"--mount", "sh", "-ec", script, "sh"}, airlock)...)
	}
	uid, gid := "--map-user="+strconv.Itoa(unix.Getuid()), "--map-group="+strconv.Itoa(unix.Getgid())
	return w.Program("unshare", slices.Concat([]string{"--map-root-user", "--mount", "sh", "-ec", script, "sh", "unshare", uid, gid}, airlock)...)
}
