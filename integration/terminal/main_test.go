//go:build linux

// Package terminal_test covers `airlock run` and `airlock exec` on a terminal.
package terminal_test

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == libraryCaller {
		callLibrary(os.Args[2] == "true", os.Args[3], os.Args[4])
		return
	}
	rig.Main(m)
}

const (
	ctrlC, ctrlD, ctrlZ = "\x03", "\x04", "\x1a"
	prompt              = "outside> "
	waitLimit           = 20 * time.Second
)

// console is a terminal with a person at it. In scripts, $A is airlock and its verb.
type console struct {
	*rig.World
	master, tty *os.File
	program     *exec.Cmd

	mu     sync.Mutex
	screen []byte
	seen   int
}

// both runs test for run and for exec. The workspace has a read-only file named guarded.
func both(t *testing.T, test func(*testing.T, *console)) {
	t.Parallel()
	for _, verb := range []string{"run", "exec"} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Write("guarded", "")
			args := rig.Args("run", "--read", "guarded")
			if verb == "exec" {
				w.Run("start", "--read", "guarded", "box").OK()
				t.Cleanup(func() { w.Run("stop", "box") })
				args = []string{"exec", "box"}
			}
			w.Env = append(w.Env, "A=airlock "+shellquote.Join(args...))
			test(t, open(w))
		})
	}
}

func open(w *rig.World) *console {
	master, tty, err := pty.Open()
	rig.Must(w.T, err)
	rig.Must(w.T, pty.Setsize(tty, &pty.Winsize{Rows: 30, Cols: 200}))
	// Only a non-blocking master can be closed while it is being read.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	rig.Must(w.T, err)
	rig.Must(w.T, master.Close())
	rig.Must(w.T, unix.SetNonblock(fd, true))
	c := &console{World: w, master: os.NewFile(uintptr(fd), "master"), tty: tty}
	w.T.Cleanup(func() { _, _ = c.master.Close(), tty.Close() })
	go func() {
		for buf := make([]byte, 1<<16); ; {
			n, err := c.master.Read(buf)
			if err != nil {
				return
			}
			c.mu.Lock()
			c.screen = append(c.screen, buf[:n]...)
			c.mu.Unlock()
		}
	}()
	return c
}

func (c *console) start(name string, args ...string) {
	c.program = c.Program(name, args...)
	c.program.Stdin, c.program.Stdout, c.program.Stderr = c.tty, c.tty, c.tty
	c.program.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	rig.Must(c.T, c.program.Start())
	c.T.Cleanup(func() {
		for _, pid := range append(rig.Descendants(c.program.Process.Pid), c.program.Process.Pid) {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		_ = c.program.Wait()
	})
}

// script runs a shell with no job control, which does not repair the terminal's modes.
func (c *console) script(text string) { c.start("sh", "-c", text) }

// shell starts an interactive bash, and enters line.
func (c *console) shell(line string) {
	c.T.Helper()
	rig.Need(c.T, "bash")
	c.start("env", "PS1="+prompt, "bash", "--norc", "-ib")
	c.expect(prompt)
	c.send(line + "\r")
}

func (c *console) send(keys string) {
	_, err := c.master.WriteString(keys)
	rig.Must(c.T, err)
}

// expect waits for each text in turn, and returns what came before the last.
func (c *console) expect(texts ...string) (before string) {
	c.T.Helper()
	for _, text := range texts {
		c.until(strconv.Quote(text)+" shows", func() (found bool) {
			c.mu.Lock()
			defer c.mu.Unlock()
			if before, _, found = strings.Cut(string(c.screen[c.seen:]), text); found {
				c.seen += len(before) + len(text)
			}
			return found
		})
	}
	return before
}

func (c *console) until(what string, holds func() bool) {
	c.T.Helper()
	for deadline := time.Now().Add(waitLimit); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.T.Fatalf("gave up waiting until %s; the screen ends with:\n%q", what, c.screen[max(0, len(c.screen)-1500):])
		}
	}
}

func (c *console) modes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(c.tty.Fd()), unix.TCGETS)
	rig.Must(c.T, err)
	return *modes
}

// awaitRelay waits until airlock has taken the terminal.
func (c *console) awaitRelay() {
	c.T.Helper()
	c.until("the terminal is raw", func() bool { return c.modes().Lflag&unix.ISIG == 0 })
}

// process returns the id of the process with that name below the console's program.
func (c *console) process(name string) (found int) {
	c.T.Helper()
	c.until(name+" runs", func() bool {
		for _, found = range rig.Descendants(c.program.Process.Pid) {
			if comm, _ := os.ReadFile("/proc/" + strconv.Itoa(found) + "/comm"); string(comm) == name+"\n" {
				return true
			}
		}
		return false
	})
	return found
}
