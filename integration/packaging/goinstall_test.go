//go:build linux

package packaging

import (
	"os"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestGoInstall(t *testing.T) {
	b := newBench(t)
	clone, bin := b.clone(), b.Root+"/gobin"
	b.build(clone, "GOBIN="+bin, "go", "install", "./...").OK()
	rig.Must(t, os.RemoveAll(clone))
	b.sandboxes(bin + "/airlock")
	b.run("ls", bin).Prints("airlock\nairlock-inner\n")
}
