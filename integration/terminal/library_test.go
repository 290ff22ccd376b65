//go:build linux

package terminal_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"testing"

	"github.com/creack/pty"
	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// libraryCaller, as its first argument, makes the test binary a program that imports outer.
const libraryCaller = "library-caller"

// callLibrary runs ./job on its terminal, once a line has been typed.
func callLibrary(catchTSTP bool, inner, bwrap string) {
	if catchTSTP {
		signal.Notify(make(chan os.Signal, 1), unix.SIGTSTP)
	}
	signal.Ignore(unix.SIGWINCH)
	fmt.Printf("process %d waits\n", os.Getpid())
	_, _ = fmt.Scanln()
	cmd := outer.Command(context.Background(), outer.Policy{Inner: inner, Bwrap: bwrap}, "./job")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	result, err := cmd.Run()
	fmt.Println("status", result.ExitCode, err)
}

func TestTheLibraryLeavesSignalHandlersAlone(t *testing.T) {
	t.Parallel()
	for _, catchTSTP := range []string{"false", "true"} {
		t.Run("catches TSTP "+catchTSTP, func(t *testing.T) {
			t.Parallel()
			c := open(rig.New(t))
			c.Write("job", "#!/bin/sh\ntrap 'stty size; resized=1' WINCH; echo ready; until [ $resized ]; do sleep 0.05; done\nwhile read line; do echo \"got $line\"; done\n")
			self := fmt.Sprintf("/proc/%d/exe", os.Getpid()) // An ordinary user may not reach it by its path.
			c.shell(shellquote.Join(self, libraryCaller, catchTSTP, rig.Bin("airlock-inner"), c.Policy().Bwrap))
			c.expect("process ")
			pid, err := strconv.Atoi(c.expect(" waits"))
			rig.Must(t, err)
			before := c.handlers(pid)
			unchanged := func(when string) {
				t.Helper()
				if now := c.handlers(pid); now != before {
					t.Errorf("%s, the signals are\n%sand were\n%s", when, now, before)
				}
			}

			c.send("\r")
			c.expect("ready")
			rig.Must(t, pty.Setsize(c.tty, &pty.Winsize{Rows: 41, Cols: 101}))
			c.expect("41 101")
			unchanged("after a resize")
			for _, stop := range []func(){func() { c.send(ctrlZ) }, func() { rig.Must(t, unix.Kill(pid, unix.SIGSTOP)) }} {
				c.awaitRelay()
				stop()
				c.expect("Stopped", prompt)
				unchanged("during a stop")
				c.send("fg\r")
				c.awaitRelay()
				c.send("more\r")
				c.expect("got more")
			}
			c.send(ctrlD)
			c.expect("status 0")
		})
	}
}

// handlers returns the kernel's masks of the signals that a process ignores and catches.
func (c *console) handlers(pid int) string {
	masks := regexp.MustCompile(`SigIgn:.*\nSigCgt:.*\n`).FindString(c.Read(fmt.Sprintf("/proc/%d/status", pid)))
	if masks == "" {
		c.T.Fatal("the process's status has no signal masks")
	}
	return masks
}
