//go:build linux

// Package run_test covers `airlock run` as a caller meets it: arguments, streams, statuses and refusals.
package run_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestSuccessIsSilent(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Run("run", "--", "echo", "hello").OK().Prints("hello\n").Quiet()
	w.Run("--", "echo", "hello").OK().Prints("hello\n").Quiet()
	w.Run("-c", "echo $0").OK().Prints("/bin/sh\n").Quiet()
	w.Finish(w.OnOtherHost("mount -t tmpfs none /mnt; touch /mnt/a", "-c", "ls /mnt")).OK().Prints("a\n")
}
