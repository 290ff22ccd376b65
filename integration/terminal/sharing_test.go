//go:build linux

package terminal_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestABackgroundJobTakesNoInput(t *testing.T) {
	for name, tail := range map[string]string{"alone": " &", "piped": " | cat &"} {
		t.Run(name, func(t *testing.T) {
			both(t, func(_ *testing.T, c *console) {
				c.Write("echoer", echoer)
				c.shell("$A ./echoer" + tail)
				if c.expect("ready"); name == "alone" {
					c.expect("Stopped")
				}
				c.send("echo $((6*7))\r")
				c.expect("42\r\n")
				c.send("fg\r")
				c.awaitRelay()
				c.send("this\r")
				c.expect("got this")
			})
		})
	}
}

func TestThePipelinesReaderKeepsItsInput(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		before := c.modes()
		c.send("early\r")
		// The command sees that there is input, and leaves it unread.
		rig.Need(t, "bash")
		c.Write("poller", `until read -t 0; do sleep 0.05; done; echo offered; sleep 300`)
		c.script(`$A bash poller | { read offered; for i in 1 2; do read line </dev/tty; echo "got $line"; done; }`)
		c.expect("got early")
		c.send("late\r")
		if c.expect("got late"); c.modes() != before {
			t.Error("the modes have changed")
		}
	})
}

func TestCommandSubstitutionGetsInput(t *testing.T) {
	both(t, func(_ *testing.T, c *console) {
		c.shell(`echo "got $($A head -1)"`)
		c.awaitRelay()
		c.send("this\r")
		c.expect("got this")
	})
}

func TestAPipedCommandThatReadsGetsInput(t *testing.T) {
	for tool, reader := range map[string]string{
		"sh":             `echo ready; read line; echo "got $line"`,
		"timeout 300 sh": `echo ready; read line; echo "got $line"`,
		"bash":           `echo ready; until read -t 0; do sleep 0.05; done; read line; echo "got $line"`,
		"node":           `process.stdin.once("data", line => { console.log("got " + line); process.exit() }); console.log("ready")`,
	} {
		t.Run(tool, func(t *testing.T) {
			both(t, func(t *testing.T, c *console) {
				rig.Need(t, strings.Fields(tool)[0])
				c.Write("reader", reader)
				c.script(`$A ` + tool + ` reader | cat; echo end`)
				c.expect("ready")
				c.send("this\r")
				c.expect("got this", "end")
			})
		})
	}
}
