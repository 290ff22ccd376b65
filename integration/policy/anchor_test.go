//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestAFolderIsHeldInAParentThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("mkdir -p a/b/c; chmod 555 a")
	const script = "chmod 755 a; probe rename a/b a/moved; chmod 555 a"
	w.Sh(script, "--read", "a/b/c").OK().Prints("EBUSY\n")
	w.Sh(script).OK().Prints("ok\n")
}
