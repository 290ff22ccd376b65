//go:build linux

package rig

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

// Running is a program that goes on while the test does.
type Running struct {
	*exec.Cmd
	world  *World
	out    *bufio.Reader
	stderr bytes.Buffer
	wait   func() Result
}

// Start starts cmd, and waits until it has printed the line "ready".
func (w *World) Start(cmd *exec.Cmd) *Running {
	w.T.Helper()
	r := w.Launch(cmd)
	if line := r.Line(); line != "ready" {
		_ = cmd.Process.Kill()
		w.T.Fatalf("want the line \"ready\", not %q:\n%v", line, r.Wait())
	}
	return r
}

// Launch starts cmd, and waits for nothing.
func (w *World) Launch(cmd *exec.Cmd) *Running {
	w.T.Helper()
	r := &Running{Cmd: cmd, world: w}
	out, err := cmd.StdoutPipe()
	Must(w.T, err)
	r.out, cmd.Stderr = bufio.NewReader(out), &r.stderr
	Must(w.T, cmd.Start())
	r.wait = sync.OnceValue(func() Result {
		var rest bytes.Buffer
		_, _ = rest.ReadFrom(r.out)
		_ = cmd.Wait()
		return Result{w.T, cmd.Args, rest.String(), r.stderr.String(), cmd.ProcessState.ExitCode()}
	})
	w.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = out.Close()
		r.wait()
	})
	return r
}

// Line returns the next line of standard output.
func (r *Running) Line() string {
	line, _ := r.out.ReadString('\n')
	return strings.TrimSuffix(line, "\n")
}

// Wait waits for the end. The Result has the output that has not been read.
func (r *Running) Wait() Result { return r.wait() }

// Descendants returns the ids of all processes below pid, zombies too.
func Descendants(pid int) (found []int) {
	dir := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, _ := os.ReadDir(dir)
	for _, thread := range threads {
		children, _ := os.ReadFile(dir + thread.Name() + "/children")
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			found = append(append(found, child), Descendants(child)...)
		}
	}
	return found
}

// ProcessState returns a process's state letter, such as "S", "T" or "Z", or "" once it is gone.
func ProcessState(pid int) string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if end := bytes.LastIndexByte(stat, ')'); end >= 0 {
		return string(stat[end+2 : end+3])
	}
	return ""
}
