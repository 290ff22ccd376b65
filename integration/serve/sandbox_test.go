//go:build linux

package serve

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestNamedSandboxes(t *testing.T) {
	c := connect(t)
	box := c.startWith(object{"name": "one", "policy": c.policy(nil)})
	c.call("start", object{"name": "one"}).fails("name-taken", "one")
	c.Run("exec", "one", "-c", "echo shared >/tmp/file").OK()
	var listed []struct{ Name string }
	c.call("list", nil).ok(&listed)
	equal(t, "listed", fmt.Sprint(listed), "[{one}]")

	var attached struct{ Sandbox int }
	c.call("attach", object{"name": "one"}).ok(&attached)
	c.sh(attached.Sandbox, "cat /tmp/file").prints("shared\n")
	c.call("stop", object{"sandbox": attached.Sandbox}).ok(nil)
	ended := c.event("ended").Params
	equal(t, "ended", fmt.Sprint(ended.Sandbox, ended.Error == nil), fmt.Sprint(box, true))
	c.sh(box, "true").fails("sandbox-dead", "ended")
	c.call("stop", object{"sandbox": box}).ok(nil)

	idle := c.start(object{"idle-timeout": "1ms"})
	equal(t, "idle", c.event("ended").Params.Sandbox, idle)
}

func TestTheEndOfASandboxSaysWhy(t *testing.T) {
	c := connect(t)
	c.Write("secret", "x")
	c.start(object{"hide": "secret"})
	c.Host("ln -s elsewhere link; mv link secret")
	equal(t, "code", c.event("ended").Params.Error.Code, outer.ErrProtectionLost)
}

// website returns the address of a server on another host.
func website(t *testing.T) string {
	listener, err := net.Listen("tcp", rig.PublicAddress().String()+":0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "page") }))
	}()
	return listener.Addr().String()
}

func TestAllow(t *testing.T) {
	rig.Need(t, "curl")
	c := connect(t)
	box, site := c.start(nil), website(t)
	c.sh(box, "! curl -sf http://"+site).prints("")
	c.call("allow", object{"sandbox": box, "policy": object{"allow-host": site}}).ok(nil)
	c.sh(box, "curl -sf http://"+site).prints("page")
	c.call("allow", object{"sandbox": box, "policy": object{"net": "host"}}).fails("policy-invalid", "net")
	c.call("allow", object{"sandbox": box}).fails("policy-invalid", "nothing")
}

func TestGrantingAPathKeepsTheServers(t *testing.T) {
	c := connect(t)
	box := c.start(nil)
	server := c.sh(box, "cat", object{"stdin": true}).input("before ").shows("before")
	c.sh(box, "touch $OUTSIDE/x").exits(1)
	grant := c.call("allow", object{"sandbox": box, "policy": object{"write": c.Outside}})
	if rig.Current() == rig.OldKernel {
		grant.fails("feature-unavailable", "")
	} else {
		grant.ok(nil).sh(box, "touch $OUTSIDE/x").exits(0)
		c.call("files.write", object{"sandbox": box, "path": c.Outside + "/x"}).input("granted").end().ok(nil)
		equal(t, "written", c.Read(c.Outside+"/x"), "granted")
	}
	server.input("after").end().prints("before after")
}

func TestAsk(t *testing.T) {
	rig.Need(t, "curl")
	c := connect(t)
	box := c.startWith(object{"policy": c.policy(nil), "ask": true, "ask_timeout": 120})
	for _, no := range []object{{"result": object{"allow": false}}, {"result": object{"allow": "true"}}, {"result": nil}, {"error": object{"code": 1}}} {
		site := website(t)
		r := c.sh(box, "! curl -sf http://"+site)
		no["id"] = c.event("ask").ID
		c.send(no)
		equal(t, "denied", r.exits(0).Denials[0].Target, site)
	}

	site := website(t)
	r := c.sh(box, "curl -sf http://"+site)
	ask := c.event("ask")
	equal(t, "asked", fmt.Sprint(ask.Params.Sandbox, " ", ask.Params.Target, " ", ask.Params.Host, ":", ask.Params.Port), fmt.Sprint(box, " ", site, " ", site))
	c.sh(box, "echo meanwhile").prints("meanwhile\n")
	c.send(object{"id": ask.ID, "result": object{"allow": true}})
	r.prints("page")
	c.sh(box, "curl -sf http://"+site).prints("page")

	c.sh(c.startWith(object{"policy": c.policy(nil), "ask": true, "ask_timeout": 0.05}), "! curl -sf http://"+site).prints("")
	equal(t, "withdrawn", *c.event("ask").ID, c.event("cancel").Params.ID)
}

func awaitEnd(t *testing.T, pids []int) {
	t.Helper()
	for _, pid := range pids {
		rig.Eventually(t, fmt.Sprint("process ", pid, " has ended"), func() bool { return strings.Contains("Z", rig.ProcessState(pid)) })
	}
}

func TestEverythingEndsWithTheCaller(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*client) error{
		"input closed":  func(c *client) error { return c.in.Close() },
		"output closed": func(c *client) error { return c.out.Close() },
		"TERM":          func(c *client) error { return c.cmd.Process.Signal(syscall.SIGTERM) },
		"KILL":          func(c *client) error { return c.cmd.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t)
			box := c.start(nil)
			c.sh(box, "setsid sleep 600 &").exits(0)
			c.flood(box)
			c.call("run", object{"policy": c.policy(nil), "argv": []string{"sh", "-c", "echo ready; sleep 600"}}).shows("ready")
			c.call("files.write", object{"sandbox": box, "path": "half"}).feed(random(window + 1))
			all := append(rig.Descendants(c.cmd.Process.Pid), c.cmd.Process.Pid)
			equal(t, "enough is running", len(all) >= 8, true)
			rig.Must(t, end(c))
			awaitEnd(t, all)
			equal(t, "half a file was written", c.Exists("half"), false)
		})
	}
}

func TestEverythingEndsWithTheParent(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	c := launch(w, w.Program("sh", "-c", "airlock serve; exit")) // The pipes are this test's, so they stay open.
	c.call("hello", object{"version": 1, "end_with_parent": true}).ok(nil)
	c.sh(c.start(nil), "echo ready; sleep 600").shows("ready")
	all := rig.Descendants(c.cmd.Process.Pid)
	rig.Must(t, c.cmd.Process.Signal(os.Kill))
	awaitEnd(t, all)
}
