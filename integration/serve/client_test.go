//go:build linux

// Package serve tests `airlock serve` and `airlock mcp` as their callers see them.
package serve

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestMain(m *testing.M) { rig.Main(m, rig.RemoteHosts) }

const window = 1 << 20

type object = map[string]any

// message is any line from the server.
type message struct {
	ID     *int
	Method string
	Params struct {
		ID, Bytes, Sandbox, Port int
		Stream, Target, Host     string
		Data                     []byte
		Error                    *outer.Error
	}
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
		Data    struct {
			Code, Hint string
			Report     *outer.Result
			Changes    *outer.Changes
		}
	}
}

// client reads the server only while a test waits for something, and acknowledges nothing by itself.
type client struct {
	*rig.World
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    io.ReadCloser
	lines  *bufio.Reader
	lastID int

	requests map[int]*request
	events   []message // all else that has come
}

type request struct {
	*client
	id             int
	stdout, stderr bytes.Buffer
	acked          int
	started        bool
	answer         *message
}

func launch(w *rig.World, cmd *exec.Cmd) *client {
	c := &client{World: w, cmd: cmd, requests: map[int]*request{}}
	var err error
	c.in, err = cmd.StdinPipe()
	rig.Must(w.T, err)
	c.out, err = cmd.StdoutPipe()
	rig.Must(w.T, err)
	c.lines, cmd.Stderr = bufio.NewReader(c.out), os.Stderr
	rig.Must(w.T, cmd.Start())
	w.T.Cleanup(func() {
		_, _ = c.in.Close(), c.out.Close()
		_ = cmd.Wait()
	})
	return c
}

// connect starts a server in a new World, and greets it.
func connect(t *testing.T) *client {
	t.Parallel()
	w := rig.New(t)
	c := launch(w, w.Cmd("serve"))
	c.call("hello", object{"version": 1}).ok(nil)
	return c
}

// policy adds the settings of this pass.
func (c *client) policy(settings object) object {
	p := object{}
	if pass := c.Policy(); pass.Bwrap != "" {
		p["bwrap"] = pass.Bwrap
	} else if pass.UnixSockets != "" {
		p["unix-sockets"] = pass.UnixSockets
	}
	maps.Copy(p, settings)
	return p
}

func (c *client) start(settings object) int {
	c.T.Helper()
	return c.startWith(object{"policy": c.policy(settings)})
}

func (c *client) startWith(params object) int {
	c.T.Helper()
	var started struct{ Sandbox int }
	c.call("start", params).ok(&started)
	return started.Sandbox
}

func (c *client) line(text string) {
	c.T.Helper()
	_, err := io.WriteString(c.in, text+"\n")
	rig.Must(c.T, err)
}

func (c *client) send(m object) {
	c.T.Helper()
	m["jsonrpc"] = "2.0"
	text, err := json.Marshal(m)
	rig.Must(c.T, err)
	c.line(string(text))
}

func (c *client) call(method string, params object) *request {
	c.T.Helper()
	c.lastID++
	r := &request{client: c, id: c.lastID}
	c.requests[r.id] = r
	c.send(object{"id": r.id, "method": method, "params": params})
	return r
}

// sh runs a script in a sandbox.
func (c *client) sh(sandbox int, script string, more ...object) *request {
	c.T.Helper()
	params := object{"sandbox": sandbox, "argv": []string{"sh", "-c", script}}
	for _, m := range more {
		maps.Copy(params, m)
	}
	return c.call("run", params)
}

func (c *client) until(holds func() bool) {
	c.T.Helper()
	for !holds() {
		line, err := c.lines.ReadBytes('\n')
		rig.Must(c.T, err)
		var m message
		rig.Must(c.T, json.Unmarshal(line, &m))
		switch r := c.requests[m.Params.ID]; {
		case m.Method == "" && m.ID != nil && c.requests[*m.ID] != nil:
			c.requests[*m.ID].answer = &m
		case m.Method == "output" && r.answer != nil:
			c.T.Fatalf("output came after the answer: %.200s", line)
		case m.Method == "output" && m.Params.Stream == "stdout":
			r.stdout.Write(m.Params.Data)
		case m.Method == "output":
			r.stderr.Write(m.Params.Data)
		case m.Method == "ack":
			r.acked += m.Params.Bytes
		case m.Method == "started":
			r.started = true
		default:
			c.events = append(c.events, m)
		}
	}
}

// event returns the next message that belongs to no request. An error has no method.
func (c *client) event(method string) message {
	c.T.Helper()
	c.until(func() bool { return len(c.events) > 0 })
	m := c.events[0]
	if c.events = c.events[1:]; m.Method != method {
		c.T.Fatalf("want %q, not %+v", method, m)
	}
	return m
}

func (r *request) notify(method string, params object) *request {
	r.T.Helper()
	all := object{"id": r.id}
	maps.Copy(all, params)
	r.send(object{"method": method, "params": all})
	return r
}

func (r *request) input(data string) *request { return r.notify("input", object{"data": []byte(data)}) }
func (r *request) end() *request              { return r.notify("input", object{"end": true}) }

// feed sends input within the window.
func (r *request) feed(data []byte) *request {
	for sent := 0; sent < len(data); {
		n := min(window/2, len(data)-sent)
		r.until(func() bool { return sent+n-r.acked <= window })
		r.input(string(data[sent : sent+n]))
		sent += n
	}
	return r
}

// drain acknowledges stdout until the answer.
func (r *request) drain() *request {
	for acked := 0; r.answer == nil; acked += window / 4 {
		r.until(func() bool { return r.answer != nil || r.stdout.Len()-acked >= window/4 })
		r.notify("ack", object{"stream": "stdout", "bytes": window / 4})
	}
	return r
}

// shows waits for some output.
func (r *request) shows(text string) *request {
	r.T.Helper()
	r.until(func() bool { return r.answer != nil || strings.Contains(r.stdout.String(), text) })
	if !strings.Contains(r.stdout.String(), text) {
		r.T.Fatalf("want %q in %q\n%s\n%s %+v", text, &r.stdout, &r.stderr, r.answer.Result, r.answer.Error)
	}
	return r
}

func (r *request) ok(result any) *request {
	r.T.Helper()
	if r.until(func() bool { return r.answer != nil }); r.answer.Error != nil {
		r.T.Fatalf("want a result, not %+v", r.answer.Error)
	}
	if result != nil {
		rig.Must(r.T, json.Unmarshal(r.answer.Result, result))
	}
	return r
}

func (r *request) exits(code int) (report outer.Result) {
	r.T.Helper()
	if r.ok(&report); report.ExitCode != code {
		r.T.Fatalf("want exit %d, not %s\n%.2000s\n%.2000s", code, r.answer.Result, &r.stdout, &r.stderr)
	}
	return report
}

func (r *request) prints(want string) {
	r.T.Helper()
	if r.exits(0); r.stdout.String() != want {
		r.T.Fatalf("want %.200q, not %.200q", want, &r.stdout)
	}
}

func (r *request) fails(code, cause string) *message {
	r.T.Helper()
	r.until(func() bool { return r.answer != nil })
	if e := r.answer.Error; e == nil || e.Data.Code != code || e.Data.Hint == "" || !strings.Contains(e.Message, cause) {
		r.T.Fatalf("want %s with %q and a hint, not %s %+v", code, cause, r.answer.Result, e)
	}
	return r.answer
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: want %v, not %v", what, want, got)
	}
}

func raw(text string) object { return object{"base64": []byte(text)} }
