//go:build linux

package serve

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestHandshake(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	c := launch(w, w.Cmd("serve"))
	c.call("list", nil).fails("request-invalid", "hello")
	c.call("hello", nil).fails("request-invalid", "version")
	c.call("hello", object{"version": 2, "new": true}).fails("feature-unavailable", "version 1")
	hello, list := c.call("hello", object{"version": 1}), c.call("list", nil)
	var said struct{ Version, Window int }
	hello.ok(&said)
	equal(t, "hello", said, struct{ Version, Window int }{1, window})
	equal(t, "list", string(list.ok(nil).answer.Result), "[]")
}

func TestBadLinesDoNotEndTheServer(t *testing.T) {
	c := connect(t)
	for line, code := range map[string]int{
		`{`: -32700, "\"\xff\"": -32700, strings.Repeat("[", 1<<20): -32700,
		`[]`: -32600, `null`: -32600, `{"id":900,"method":"list"}`: -32600, `{"jsonrpc":"2.0","id":{},"method":"list"}`: -32600,
		strings.Repeat("x", 17<<20):                                              -32600,
		`{"jsonrpc":"2.0","id":900,"method":"nothing"}`:                          -32601,
		`{"jsonrpc":"2.0","method":"run"}`:                                       -32601,
		`{"jsonrpc":"2.0","id":900,"method":"list","params":[]}`:                 -32602,
		`{"jsonrpc":"2.0","method":"signal","params":{"id":1,"signal":"NO"}}`:    -32602,
		`{"jsonrpc":"2.0","id":900,"method":"run","params":{"argv":["\udcff"]}}`: -32602,
	} {
		c.line(line)
		if e := c.event("").Error; e.Code != code || e.Data.Code != "request-invalid" || e.Data.Hint == "" {
			t.Errorf("%.60q: want %d, not %+v", line, code, e)
		}
	}
	c.sh(c.start(nil), "echo alive").prints("alive\n")
}

func TestBadParamsNameTheirCause(t *testing.T) {
	c := connect(t)
	box := c.start(nil)
	for cause, params := range map[string]object{
		`unknown key "timout"`: {"timout": 1},
		"argv":                 {"argv": []string{}},
		"null":                 {"argv": []any{"echo", nil}},
		"a list":               {"argv": "true"},
		"not negative":         {"timeout": -1},
		`"stdin" must be true`: {"stdin": "text"},
		`"stdout" must be`:     {"stdout": "file"},
		"rows":                 {"terminal": object{}},
		"no sandbox 9":         {"sandbox": 9},
		"not both":             {"policy": object{}},
	} {
		c.sh(box, "touch ran", params).fails("request-invalid", cause)
	}
	equal(t, "a command ran", c.Exists("ran"), false)
	c.call("start", object{"policy": object{"hid": "x"}}).fails("policy-invalid", "hid")
	c.call("run", object{"policy": object{"keep-fd": 3}, "argv": []string{"true"}}).fails("policy-invalid", "keep-fd")

	running := c.sh(box, "cat", object{"stdin": true})
	c.send(object{"id": running.id, "method": "list"})
	equal(t, "an id in use", c.event("").Error.Code, -32600)
	running.input("fine").end().prints("fine")
}

func TestHostMethods(t *testing.T) {
	c := connect(t)
	var checkup struct{ OK bool }
	c.call("doctor", object{"policy": c.policy(nil)}).ok(&checkup)
	equal(t, "doctor", checkup.OK, true)

	var dry struct{ Plan string }
	c.call("dry_run", object{"policy": c.policy(nil), "argv": []string{"touch", "ran"}}).ok(&dry)
	equal(t, "only a plan", strings.Contains(dry.Plan, "--unshare") && !c.Exists("ran"), true)

	var pinned object
	c.call("pin", object{"policy": c.policy(object{"write": c.Outside})}).ok(&pinned)
	c.call("run", object{"policy": pinned, "argv": []string{"touch", c.Outside + "/x"}}).exits(0)
	c.Host("mv $OUTSIDE $OUTSIDE.old; mkdir $OUTSIDE")
	c.call("start", object{"policy": pinned}).fails("path-replaced", c.Outside)

	var cleaned object
	c.call("clean", nil).ok(&cleaned)
	equal(t, "in use", cleaned["in_use"], any(0.0))
}

func TestAnAgentRunsByItsPreset(t *testing.T) {
	c := connect(t)
	var listed struct{ Agents []struct{ Name string } }
	c.call("agents", nil).ok(&listed)
	equal(t, "the first agent", listed.Agents[0].Name, "claude")

	c.Write(c.Outside+"/gemini", "#!/bin/sh\necho \"$GEMINI_SANDBOX $1\"\n")
	c.call("run", object{"agent": "gemini", "policy": c.policy(object{"env": "PATH=" + c.Outside}), "argv": []string{"hello"}}).prints("false hello\n")
	c.call("run", object{"agent": "nobody"}).fails("policy-invalid", "no preset")
}
