//go:build linux

package checks_test

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestAgent(t *testing.T) {
	w := session(t)
	w.Home, w.Env = w.Root+"/home", append(w.Env, "HOME="+w.Root+"/home") // The login must not stay for the other checks.
	w.Write(w.Home+"/.config/airlock/agents/shell.json", `{"agent": {
		"summary": "A shell", "command": ["sh", "-ec"], "folder": "~/.codex", "moved-by": "OWN",
		"apis": [{"hosts": ["api.example.com:443"], "keys": ["SHELL_API_KEY"]}],
		"logins": [{"file": "auth.json", "fields": {"token": true}}],
	}}`)
	const key = "sk-the-real-key-stays-outside"
	run := func(script string) rig.Result { return w.Run("agent", "shell", "--", script).OK() }

	run(`echo '{"token": "first"}' >$OWN/auth.json; grep -c /limited/commands /proc/self/cgroup`).Prints("1\n").Says("is saved in")
	if login := w.Read(w.Home + "/.codex/auth.json"); !strings.Contains(login, "first") {
		t.Errorf("the host's login is %q", login)
	}
	w.Env = append(w.Env, "SHELL_API_KEY="+key)
	if env := run("env").Shows("SHELL_API_KEY=").Stdout; strings.Contains(env, key) {
		t.Errorf("the key is inside:\n%s", env)
	}
}

func TestServe(t *testing.T) {
	cmd := session(t).Cmd("serve")
	requests, err := cmd.StdinPipe()
	rig.Must(t, err)
	out, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	lines := bufio.NewScanner(out)
	for id, c := range []struct{ method, params, answer string }{
		{"hello", `{"version": 1}`, `"version":1`},
		{"start", `{"policy": {"memory": "16M"}}`, `"sandbox":1`},
		{"run", `{"sandbox": 1, "argv": ["sh", "-c", "exec ` + takeMemory + `"]}`, `"limit_hit":"memory"`},
	} {
		_, err := fmt.Fprintf(requests, `{"jsonrpc": "2.0", "id": %d, "method": %q, "params": %s}`+"\n", id, c.method, c.params)
		rig.Must(t, err)
		for lines.Scan() && strings.Contains(lines.Text(), `"method"`) {
			continue
		}
		if !strings.Contains(lines.Text(), c.answer) {
			t.Fatalf("%s is answered with %s", c.method, lines.Text())
		}
	}
	rig.Must(t, requests.Close())
	rig.Must(t, cmd.Wait())
}
