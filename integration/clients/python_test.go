//go:build linux

package clients_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestPython(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3", "pip3", "curl", "flit", "tsc7")
	w := rig.New(t)
	site := w.Root + "/site"
	run(w, "pip3", "install", "--no-index", "--target", site, packed(t, "airlock-*.whl"))
	w.Env = append(w.Env, "PYTHONPATH="+site, "PYTHONWARNINGS=default", "PYTHONDONTWRITEBYTECODE=1")
	if !w.Exists(site + "/airlock/py.typed") {
		t.Error("the wheel does not say that it is typed")
	}

	for _, example := range examples(w, packed(t, "clients/python/README.md"), 2) {
		run(w, "python3", "-c", example.code).Prints(example.output).Quiet()
	}
	if !w.Exists("todo.txt") {
		t.Error("the example did not apply its draft")
	}
	// Not for the examples, which must be quiet: in this mode asyncio tells of any step that a busy host makes slow.
	run(w, "python3", "-X", "dev", "-m", "unittest", "discover", "--verbose", packed(t, "clients/python/tests")).Says("test_aio", "\nOK\n")
}
