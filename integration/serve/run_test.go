//go:build linux

package serve

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestRun(t *testing.T) {
	c := connect(t)
	box := c.start(object{"explain": true})
	r := c.sh(box, `echo out; echo err >&2; cat; exit 3`)
	r.exits(3)
	equal(t, "streams", r.stdout.String()+"|"+r.stderr.String(), "out\n|err\n")
	c.sh(box, `echo 1; echo 2 >&2; echo 3`, object{"stderr": "stdout"}).prints("1\n2\n3\n")
	c.sh(box, `head -c 3000000 /dev/zero`, object{"stdout": "discard"}).prints("")
	c.sh(box, `echo $PWD $A`, object{"chdir": "/tmp", "env": []string{"A=b"}}).prints("/tmp b\n")
	c.call("run", object{"sandbox": box, "argv": []any{"printf", "%s", raw("\xff\n\xfe")}}).prints("\xff\n\xfe")
	equal(t, "status", c.sh(box, "sleep 600", object{"timeout": 0.05}).exits(124).Status, outer.StatusTimedOut)
	equal(t, "exit", c.call("run", object{"sandbox": box, "argv": []string{"nothing"}}).fails("command-not-found", "nothing").Error.Data.Report.ExitCode, 127)

	denials := c.sh(box, `touch $OUTSIDE/x`).exits(1).Denials
	equal(t, "denials", len(denials), 1)
	equal(t, "flags", strings.Join(denials[0].Allow, " "), "--write "+c.Outside)
	c.call("run", object{"policy": c.policy(object{"write": c.Outside}), "argv": []string{"touch", c.Outside + "/x"}}).exits(0)
}

func TestConcurrentCommandsKeepTheirStreams(t *testing.T) {
	c := connect(t)
	boxes := []int{c.start(nil), c.start(nil)}
	var cats []*request
	for i := range 20 {
		cats = append(cats, c.sh(boxes[i%2], "cat", object{"stdin": true}).input(fmt.Sprint(i, ":")))
	}
	for i, cat := range cats {
		cat.shows(fmt.Sprint(i, ":"))
	}
	for i, cat := range cats {
		cat.input("end").end().prints(fmt.Sprint(i, ":end"))
	}
	c.sh(boxes[0], "touch /tmp/own").exits(0)
	c.sh(boxes[0], "test -e /tmp/own").exits(0)
	c.sh(boxes[1], "test -e /tmp/own").exits(1)
}

// flood returns a command whose window is full.
func (c *client) flood(box int, more ...object) *request {
	r := c.sh(box, "exec yes", more...)
	c.until(func() bool { return r.stdout.Len() >= window })
	return r
}

func TestAnUnreadStreamBlocksNothingElse(t *testing.T) {
	c := connect(t)
	box := c.start(nil)
	unread := c.flood(box)
	deaf := c.sh(box, "exec sleep 600", object{"stdin": true}).feed(random(window))
	c.sh(box, "echo other").prints("other\n")
	equal(t, "sent without an ack", unread.stdout.Len(), window)

	unread.notify("ack", object{"stream": "stdout", "bytes": 10})
	c.until(func() bool { return unread.stdout.Len() == window+10 })
	report := unread.notify("signal", object{"signal": "SIGKILL"}).exits(137)
	equal(t, "warned", strings.Contains(strings.Join(report.Warnings, ""), "stdout was dropped"), true)
	deaf.notify("signal", object{"signal": 15}).exits(143)

	c.flood(box).notify("cancel", nil).ok(nil)
	c.sh(box, "exec yes", object{"timeout": "200ms"}).exits(124)
	orphan := c.flood(box)
	c.call("stop", object{"sandbox": box}).ok(nil)
	c.until(func() bool { return orphan.answer != nil })
}

func TestBadInputEndsItsRequest(t *testing.T) {
	c := connect(t)
	box := c.start(nil)
	c.sh(box, "sleep 600", object{"stdin": true}).input(string(random(window+1))).fails("request-invalid", "window")
	c.Write("file", "old")
	c.call("files.write", object{"sandbox": box, "path": "file"}).input("new").notify("input", object{"data": "!"}).end().fails("request-invalid", "base64")
	equal(t, "file", c.Read("file"), "old")
}

func TestSignals(t *testing.T) {
	c := connect(t)
	box := c.start(nil)
	c.sh(box, "exec sleep 600").notify("signal", object{"signal": "TERM"}).exits(143) // It comes before the start.
	c.sh(box, `trap 'exit 7' USR1; echo ready; while :; do sleep 0.05; done`).shows("ready").notify("signal", object{"signal": "SIGUSR1"}).exits(7)

	for _, more := range []object{{}, {"terminal": object{"rows": 5, "cols": 50}}} {
		r := c.sh(box, `echo $$ >/tmp/pid; echo ready; read line; echo got $line`, object{"stdin": true}, more).shows("ready")
		r.notify("signal", object{"signal": "SIGTSTP"})
		c.sh(box, `until grep -q stopped /proc/$(cat /tmp/pid)/status; do sleep 0.01; done`).exits(0) // So the server is not.
		r.notify("signal", object{"signal": "SIGCONT"}).input("it\n").shows("got it").exits(0)
	}
}

func TestBackgroundJobs(t *testing.T) {
	c := connect(t)
	box := c.start(nil)
	c.sh(box, `mkfifo /tmp/fifo; (while :; do echo served >/tmp/fifo; done) &`).exits(0)
	job := c.sh(box, `sleep 600 & echo $! >/tmp/child; echo ready; wait`, object{"notify_started": true}).shows("ready")
	c.until(func() bool { return job.started })
	job.notify("cancel", nil).exits(143)
	c.sh(box, `while kill -0 $(cat /tmp/child); do sleep 0.01; done; head -n 1 /tmp/fifo`).prints("served\n")
}

func TestTerminal(t *testing.T) {
	rig.Need(t, "bash")
	c := connect(t)
	box, terminal := c.start(nil), object{"terminal": object{"rows": 30, "cols": 100}}
	r := c.sh(box, `test -t 0 -a -t 1 -a -t 2 && stty size; read line; stty size`, terminal).shows("30 100\r\n")
	r.notify("resize", object{"rows": 7, "cols": 9}).input("\r").shows("7 9\r\n").exits(0)
	c.sh(box, `wc -c`, terminal).input("abc").end().shows("3\r\n").exits(0)
	c.call("run", object{"policy": c.policy(nil), "argv": []string{"stty", "size"}, "terminal": terminal["terminal"]}).prints("30 100\r\n")

	// Each of these would stop or interrupt a server that relayed it.
	c.sh(box, `echo ready; exec cat`, terminal).shows("ready").input("\x03").exits(130)
	c.sh(box, `echo ready; read line; echo got $line`, terminal).shows("ready").input("\x1a").shows("^Z").input("it\r").shows("got it").exits(0)
	c.sh(box, `kill -TSTP $$; kill -TTIN $$; echo on`, terminal).prints("on\r\n")
	c.sh(box, `kill -STOP $$`, terminal, object{"timeout": 0.2}).exits(124)

	shell := c.sh(box, `exec bash --norc -i`, terminal).input("sh -c 'echo job$((1+1)); exec cat'\r").shows("job2")
	shell.input("\x1a").shows("Stopped").input("kill -9 %1; wait; exit 5\r").input("exit 5\r").exits(5)
}
