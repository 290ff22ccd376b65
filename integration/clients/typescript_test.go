//go:build linux

package clients_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestTypeScript(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node", "npm", "tsc7", "node-types", "curl")
	w := rig.New(t)
	w.Write("package.json", `{"type": "module"}`)
	run(w, "npm", "install", "--offline", "--no-audit", packed(t, "airlock-*.tgz"))

	// Compiling the example checks the package's declarations too.
	types, err := exec.LookPath("node-types")
	rig.Must(t, err)
	types, err = filepath.EvalSymlinks(types)
	rig.Must(t, err)
	example := examples(w, "node_modules/airlock/README.md", 1)[0]
	run(w, "tsc7", "--strict", "--target", "es2022", "--module", "nodenext", "--types", "node",
		"--typeRoots", filepath.Join(types, "../.."), w.Write("example.ts", example.code))
	run(w, "node", "example.js").Prints(example.output).Quiet()
	if !w.Exists("todo.txt") {
		t.Error("the example did not apply its draft")
	}

	rig.Must(t, os.CopyFS(w.Path("test"), os.DirFS(packed(t, "clients/typescript/test"))))
	files, _ := filepath.Glob(w.Path("test/*.test.js"))
	run(w, "node", append([]string{"--test", "--test-concurrency=1"}, files...)...).Shows("the server's death fails every call", "fail 0")
}

func TestDevDependenciesAreWhatMakeUses(t *testing.T) {
	w := rig.New(t)
	var manifest struct{ DevDependencies map[string]string }
	rig.Must(t, json.Unmarshal([]byte(w.Read(packed(t, "clients/typescript/package.json"))), &manifest))
	tools := w.Read(packed(t, "packaging/tools.txt"))
	for name, version := range manifest.DevDependencies {
		if !strings.Contains(tools, " npm:"+name+"@"+version+" ") {
			t.Errorf("packaging/tools.txt lacks %s@%s", name, version)
		}
	}
}
