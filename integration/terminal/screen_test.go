//go:build linux

package terminal_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestTheScreenOfAStoppedSandboxIsReset(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		c.Write("editor", `printf '\033[?1049h\033[?1000;1006h\033[?25l\033[?2004h\033[?2004l'; echo ready; sleep 300`)
		c.script(`$A sh editor; echo "status $?"`)
		c.expect("ready\r\n")
		c.Host("ln -sf other guarded")
		const want = "\x1b[?1049l\x1b[?1000l\x1b[?1006l\x1b[?25h\x1b[m"
		if shown := c.expect("airlock: "); shown != want {
			t.Errorf("before the message came %q", shown)
		}
		c.expect("status 125")
	})
}

func TestACommandThatExitsKeepsItsModes(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		c.script(`$A printf '\033[?25l'; echo "status $?"`)
		if shown := c.expect("status 0"); shown != "\x1b[?25l" {
			t.Errorf("the screen shows %q", shown)
		}
	})
}

func TestTheHostMaySaveDuringCtrlZ(t *testing.T) {
	t.Parallel()
	rig.OnlyLayers(t)
	c := open(rig.New(t))
	c.Write("guarded", "")
	c.shell(`airlock run --read guarded -c 'sleep 300 & kill -STOP $$; probe write guarded'`)
	c.expect("Stopped")
	c.Host("touch new; mv new guarded; sleep 1") // That outlasts the silence after which PID 1 looks for itself.
	c.send(`fg; echo "status $?"` + "\r")
	c.expect("EROFS", "was replaced", "status 0")
}

func TestACommandCannotSuspendTheWatch(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]string{
		"the sandbox was stopped": "ln -sf other guarded",
		"had nothing to hide":     "echo password >~/.netrc",
	} {
		t.Run(cause, func(t *testing.T) {
			if t.Parallel(); strings.Contains(change, "~") {
				rig.OnlyFallback(t)
			}
			c := open(rig.New(t))
			c.Write("guarded", "")
			c.shell(`airlock run --read guarded -c 'tail -s 0.05 ---disable-inotify -f guarded & kill -STOP $$'`)
			c.expect("Stopped")
			background := c.process("tail")
			c.Host(change)
			c.until("the background process is gone", func() bool { return rig.ProcessState(background) == "" })
			c.send(`fg; echo "status $?"` + "\r")
			c.expect(cause, "status 125")
		})
	}
}
