//go:build linux

package serve

import (
	_ "embed"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

//go:embed testdata/host.mjs
var hostScript string

// mcpArgs are airlock's, with the flags of this pass.
func mcpArgs(flags ...string) []string {
	return slices.Concat([]string{"mcp"}, rig.Args("start")[1:], flags)
}

func TestMCPWithTheOfficialClient(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node", "mcp-sdk", "curl")
	link, _ := exec.LookPath("mcp-sdk")
	sdk, err := filepath.EvalSymlinks(link)
	rig.Must(t, err)
	scenarios := map[string][]string{
		"run": nil, "files": nil, "cancellation": nil, "hosts": nil,
		"lostProtection": {"--hide", ".env"}, "denials": {"--hide", ".env"}, "timeout": {"--timeout", "100ms"},
	}
	if rig.Current() != rig.OldKernel {
		scenarios["draft"] = []string{"--draft", "d"}
		scenarios["grant"] = nil
	}
	for scenario, flags := range scenarios {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Write(".env", "secret")
			w.Env = append(w.Env, "SITE="+website(t))
			w.Finish(w.Program("node", append([]string{w.Write(w.Root+"/host.mjs", hostScript), sdk, scenario}, mcpArgs(flags...)...)...)).OK()
		})
	}
}

func TestMCPRefusesABadPolicyAtOnce(t *testing.T) {
	t.Parallel()
	rig.New(t).Run(mcpArgs("--write", "missing")...).Refused("missing")
}

func TestMCPEndsWithItsHost(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	c := launch(w, w.Cmd(mcpArgs()...))
	c.line("not JSON")
	equal(t, "code", c.event("").Error.Code, -32700)
	for asked, want := range map[string]string{"2024-11-05": "2024-11-05", "2999-01-01": "2025-11-25"} {
		var said struct{ ProtocolVersion string }
		c.call("initialize", object{"protocolVersion": asked}).ok(&said)
		equal(t, "version", said.ProtocolVersion, want)
	}
	c.call("tools/call", object{"name": "run", "arguments": object{"command": "setsid sleep 600 & touch ready; sleep 600"}})
	rig.Eventually(t, "the command runs", func() bool { return w.Exists("ready") })
	equal(t, "listed", strings.HasPrefix(w.Run("list").OK().Stdout, "mcp-"), true)
	all := append(rig.Descendants(c.cmd.Process.Pid), c.cmd.Process.Pid)
	rig.Must(t, c.in.Close())
	awaitEnd(t, all)
	w.Run("list").OK().Prints("")
}

func TestMCPNeverStartsASecondSandbox(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host(`echo secret > "$OUTSIDE/prod"; ln -s "$OUTSIDE/prod" .env`)
	c := launch(w, w.Cmd(mcpArgs("--hide", "**/.env", "--idle-timeout", "1ms")...))
	run := func(line string) string {
		var said struct{ Content []struct{ Text string } }
		c.call("tools/call", object{"name": "run", "arguments": object{"command": line}}).ok(&said)
		return said.Content[0].Text
	}
	equal(t, "removed", strings.HasPrefix(run("rm .env && echo removed"), "removed"), true)
	w.Run("stop", strings.Fields(w.Run("list").OK().Stdout)[0]).OK()
	rig.Eventually(t, "the model is told", func() bool {
		text := run("cat " + w.Outside + "/prod")
		if strings.HasPrefix(text, "secret") {
			t.Fatal("a new sandbox shows the link's target")
		}
		return strings.Contains(text, "restart this server")
	})
	w.Run("list").OK().Prints("")
}
