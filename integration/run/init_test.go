//go:build linux

package run_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// Every command pays for each package's init. Allocations measure that without a clock.
func TestNoPackageDoesMuchInInit(t *testing.T) {
	t.Parallel()
	const most = 100 // twice those of net/http
	w := rig.New(t)
	w.Env = append(w.Env, "GODEBUG=inittrace=1")
	for program, flag := range map[string]string{"airlock": "--version", "airlock-inner": "--succeed"} {
		trace := w.Finish(w.Program(rig.Bin(program), flag)).Stderr
		if !strings.Contains(trace, "init os @") {
			t.Fatalf("%s traced no init: %s", program, trace)
		}
		for line := range strings.Lines(trace) {
			var name string
			var at, took, bytes, allocations float64
			if _, err := fmt.Sscanf(line, "init %s @%f ms, %f ms clock, %f bytes, %f allocs", &name, &at, &took, &bytes, &allocations); err != nil || allocations > most {
				t.Errorf("%s: %q: %v", program, line, err)
			}
		}
	}
}
