//go:build linux

package terminal_test

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

// echoer says when it runs, and answers each line. No output of it is in its command line.
const echoer = "#!/bin/sh\necho ready; while read line; do echo \"got $line\"; done\n"

func TestShellsHaveJobControlInside(t *testing.T) {
	for _, shell := range []string{"sh -i", "bash --norc -i"} {
		t.Run(shell, func(t *testing.T) {
			both(t, func(t *testing.T, c *console) {
				rig.Need(t, "bash")
				c.Write("echoer", echoer)
				c.script(`$A env PS1='inside> ' ` + shell + `; echo "status $?"`)
				if warnings := c.expect("inside> "); len(warnings) > len("\x1b[?2004h") {
					t.Errorf("the shell says %q", warnings)
				}
				for _, step := range [][]string{
					{"./echoer\r", "ready"}, {ctrlZ, "Stopped", "inside> "}, {"fg\r", "echoer"}, {"this\r", "got this"},
					{ctrlC, "inside> "}, {"exit 7\r", "status 7"},
				} {
					c.send(step[0])
					c.expect(step[1:]...)
				}
			})
		})
	}
}

func TestCtrlCLetsATrapFinish(t *testing.T) {
	for name, tail := range map[string]string{"alone": "", "redirected": " </dev/null"} {
		t.Run(name, func(t *testing.T) {
			both(t, func(_ *testing.T, c *console) {
				c.Write("job", "#!/bin/sh\ntrap 'sleep 0.2; echo tidied; exit 3' INT; sh -c 'echo ready; exec sleep 300'\n")
				c.shell(`$A ./job` + tail + `; echo "status $?"`)
				c.expect("ready")
				c.send(ctrlC)
				c.expect("tidied", "status 3")
			})
		})
	}
}

func TestCtrlCEndsTheCallersScriptButTheCommandCannot(t *testing.T) {
	both(t, func(_ *testing.T, c *console) {
		c.script(`trap 'echo interrupted' INT; $A -c 'kill -INT 0'; echo "first $?"; $A -c 'echo ready; exec sleep 300'; echo "second $?"`)
		if shown := c.expect("first 130"); shown != "" {
			c.T.Errorf("the script says %q", shown)
		}
		c.expect("ready")
		c.send(ctrlC)
		c.expect("interrupted", "second 130")
	})
}

func TestCtrlZThenForegroundAndBackground(t *testing.T) {
	for name, line := range map[string]string{"alone": "$A ./echoer", "piped": "$A ./echoer | cat", "script": `sh -c '$A ./echoer; exit'`} {
		t.Run(name, func(t *testing.T) {
			both(t, func(_ *testing.T, c *console) {
				c.Write("echoer", echoer)
				c.shell(line)
				c.expect("ready")
				for _, background := range []bool{false, true} {
					c.awaitRelay()
					c.send(ctrlZ)
					if c.expect("Stopped", prompt); background {
						c.send("bg\r")
						if c.expect(" &"); name == "alone" {
							c.expect("Stopped") // For input.
						}
						c.send("echo $((6*7))\r")
						c.expect("42\r\n")
					}
					c.send("fg\r")
					c.awaitRelay()
					c.send("more\r")
					c.expect("got more")
				}
				c.send(ctrlD)
				c.expect(prompt)
			})
		})
	}
}

func TestAJobRunsOnAfterBg(t *testing.T) {
	both(t, func(_ *testing.T, c *console) {
		c.Write("job", "#!/bin/sh\nmkfifo gate; echo ready; read line <gate; echo \"got $line\"; exit 4\n")
		c.shell("$A ./job")
		c.expect("ready")
		c.send(ctrlZ)
		c.expect("Stopped")
		c.send("bg; echo on >gate\r")
		c.expect("got on", "Exit 4")
	})
}

func TestAStopFromOutside(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		c.Write("echoer", echoer)
		c.shell("$A ./echoer")
		c.expect("ready")
		for _, resume := range []string{"fg\r", "bg; sleep 0.2; fg\r"} {
			rig.Must(t, unix.Kill(c.process("airlock"), unix.SIGSTOP))
			c.expect("Stopped", prompt) // Until then, the terminal may still be raw.
			c.send(resume)
			c.awaitRelay()
			c.send("more\r")
			c.expect("got more")
		}
	})
}

func TestALineTypedAtTheShellsEditorDoesNotEndTheInput(t *testing.T) {
	both(t, func(_ *testing.T, c *console) {
		c.Write("echoer", echoer)
		c.shell("$A ./echoer\rearly")
		c.expect("got early")
		c.send("late\r")
		c.expect("got late")
	})
}

func TestACommandThatStopsItselfDoesNotStopTheScript(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		c.shell(`sh -c '$A -c "kill -TSTP 0; exit 5"; echo "status $?"'`)
		script, airlock := c.process("sh"), c.process("airlock")
		c.until("airlock stops", func() bool { return rig.ProcessState(airlock) == "T" })
		c.until("the script waits, unstopped", func() bool { return rig.ProcessState(script) == "S" }) // Its child's stop wakes it.
		rig.Must(t, unix.Kill(airlock, unix.SIGCONT))
		c.expect("status 5")
	})
}
