//go:build linux

package terminal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/airlock/airlock/integration/rig"
)

func TestTheTerminalIsTheCommandsOwn(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		c.Write("which", "#!/bin/sh\nfor fd in 0 1 2; do test -t $fd && stat -Lc %d /proc/self/fd/$fd; done; echo end\n")
		c.script(`./which; $A ./which; $A ./which </dev/tty; $A ./which 2>/dev/tty`)
		host := strings.Fields(c.expect("end\r\n"))[0]
		for range 3 {
			if got := strings.Fields(c.expect("end\r\n")); len(got) != 3 || got[0] == host || got[1] != got[0] || got[2] != got[0] {
				t.Fatalf("the streams are on the devices %v, and the host's terminal on %s", got, host)
			}
		}
	})
}

func TestASecondTerminalIsNotHandedIn(t *testing.T) {
	both(t, func(_ *testing.T, c *console) {
		other := open(c.World)
		c.script(`$A -c 'test -t 2; echo "status $?" >&2' 2>` + other.tty.Name())
		other.expect("status 1\r\n")
	})
}

func TestRedirectedStreamsKeepTheirBytes(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		var data []byte
		for i := range 100_000 {
			data = append(data, byte(i), '\r', '\n')
		}
		c.Write("in", string(data))
		c.script(`$A -c 'test -t 2 && cat' <in >file; cat in | $A -c 'test -t 2 && cat' | cat >piped
			$A -c 'test -t 0 && test -t 1 && cat in >&2' 2>errors; echo end`)
		if shown := c.expect("end"); shown != "" {
			t.Errorf("the terminal shows %.100q", shown)
		}
		for _, name := range []string{"file", "piped", "errors"} {
			if c.Read(name) != string(data) {
				t.Errorf("%s differs", name)
			}
		}
	})
}

func TestAllOutputArrivesUnchanged(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		var want strings.Builder
		for i := range 20_000 {
			fmt.Fprintf(&want, "%d\r\n", i+1)
		}
		c.script(`$A seq 20000; echo end; $A seq 20000 </dev/null; echo end; $A -c 'stty -opost; printf "a\nb\r\n"'; echo end`)
		for i, want := range []string{want.String(), want.String(), "a\nb\r\n"} {
			if got := c.expect("end\r\n"); got != want {
				t.Errorf("command %d showed %d bytes, of which %d are CR; want %d", i, len(got), strings.Count(got, "\r"), len(want))
			}
		}
	})
}

func TestDevTTY(t *testing.T) {
	both(t, func(_ *testing.T, c *console) {
		c.script(`echo data | $A -c 'stty -echo </dev/tty; echo password: >/dev/tty; read word </dev/tty; echo "$word $(cat)"' | tr a-z A-Z`)
		c.expect("password:")
		c.send("secret\r")
		if shown := c.expect("SECRET DATA\r\n"); strings.Contains(shown, "secret") {
			c.T.Errorf("the password was echoed: %q", shown)
		}
	})
}

func TestSizeAndResize(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		const script = `$A -c 'trap "stty size; exit" WINCH; stty size; sleep 300 & wait'`
		c.script(script + "; " + script + " | cat")
		c.expect("30 200")
		rig.Must(t, pty.Setsize(c.tty, &pty.Winsize{Rows: 41, Cols: 101}))
		c.expect("41 101", "41 101")
		rig.Must(t, pty.Setsize(c.tty, &pty.Winsize{Rows: 42, Cols: 102}))
		c.expect("42 102")
	})
}

func TestTypeAheadAndEndOfFile(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		c.send("one\rtwo" + ctrlD + ctrlD + "thr")
		c.script(`$A -c 'cat >first; echo next; cat >second'; echo end`)
		c.expect("next")
		c.send("ee\r" + ctrlD)
		c.expect("end")
		if first, second := c.Read("first"), c.Read("second"); first != "one\ntwo" || second != "three\n" {
			t.Errorf("the command read %q and %q", first, second)
		}
	})
}

func TestALargePasteArrivesWhole(t *testing.T) {
	both(t, func(t *testing.T, c *console) {
		text := strings.Repeat("a line of the paste\n", 10_000)
		c.script(`$A -c 'stty -echo; echo ready; cat >pasted'; echo end`)
		c.expect("ready")
		c.send(text + ctrlD)
		if c.expect("end"); c.Read("pasted") != text {
			t.Error("the paste differs")
		}
	})
}

func TestVim(t *testing.T) {
	for name, tail := range map[string]string{"alone": "", "piped": " | cat"} {
		t.Run(name, func(t *testing.T) {
			both(t, func(t *testing.T, c *console) {
				rig.Need(t, "vim")
				c.Write("note", "first\n")
				c.shell("$A vim -u NONE -i NONE -n -N --not-a-term note" + tail)
				c.expect("first")
				c.send("osecond\x1b")
				c.expect("second")
				if c.send(ctrlZ); tail == "" {
					c.expect("\x1b[?1049l") // It leaves its screen first, unless that is up to cat.
				}
				c.expect("Stopped")
				c.send("fg\r")
				c.expect("second")
				c.send(":wq\r")
				if c.expect(prompt); c.Read("note") != "first\nsecond\n" {
					t.Errorf("the file has %q", c.Read("note"))
				}
			})
		})
	}
}
