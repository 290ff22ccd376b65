//go:build linux

package bwrap

import (
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
)

const closed = ^uintptr(0)

// Process is a running bubblewrap.
type Process struct {
	output int
	done   chan struct{}

	mu  sync.Mutex
	pid int // zero once it is reaped, and so free to be another's
}

// Start starts b with no environment but env and, by their numbers, the
// descriptors in files. It has none of the caller's streams and no terminal.
func (b *Binary) Start(args, env []string, files map[int]int) (*Process, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	defer hostpath.Close(pipe[1])
	null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		hostpath.Close(pipe[0])
		return nil, &os.PathError{Op: "open", Path: os.DevNull, Err: err}
	}
	defer hostpath.Close(null)

	table := []uintptr{uintptr(null), uintptr(pipe[1]), uintptr(pipe[1])}
	for number, fd := range files {
		for len(table) <= number {
			table = append(table, closed)
		}
		table[number] = uintptr(fd)
	}
	program := b.Path
	if b.bundled != nil {
		program, table = hostpath.OfFD(len(table)), append(table, b.bundled.Fd())
	}

	p := &Process{output: pipe[0], done: make(chan struct{})}
	started := make(chan error)
	go p.parent(started, program, append([]string{"bwrap"}, args...), &syscall.ProcAttr{
		Dir: "/", Env: env, Files: table,
		// A signal to the caller's group would kill it. Pdeathsig covers the time until --die-with-parent.
		Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL},
	})
	if err := <-started; err != nil {
		hostpath.Close(p.output)
		return nil, Unusable(b.Path, err.Error())
	}
	return p, nil
}

// parent starts and reaps the process on one thread, since the kernel sends
// the parent-death signal when the thread that started it ends.
func (p *Process) parent(started chan<- error, program string, argv []string, attr *syscall.ProcAttr) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, err := syscall.ForkExec(program, argv, attr)
	p.pid = pid
	if started <- err; err != nil {
		return
	}
	for unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		continue
	}
	p.mu.Lock()
	_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // Its status says nothing: the inner stage reports the command's.
	p.pid = 0
	p.mu.Unlock()
	close(p.done)
}

// Done is closed once bubblewrap has exited, and with it everything inside.
func (p *Process) Done() <-chan struct{} { return p.done }

// Kill kills bubblewrap, with the helpers of a wrapper script if it is one.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pid != 0 {
		_ = unix.Kill(-p.pid, unix.SIGKILL) // It may have just exited.
	}
}

// Close releases a process that is done.
func (p *Process) Close() { hostpath.Close(p.output) }

// Output waits for the process, and returns what it printed.
func (p *Process) Output() string {
	<-p.done
	buf := make([]byte, 16<<10)
	n, _ := unix.Read(p.output, buf) // It does not wait for whoever else may hold the pipe.
	return string(buf[:max(n, 0)])
}

// Exec replaces this process with b, and returns only on failure.
func (b *Binary) Exec(args []string) error {
	program := b.Path
	if b.bundled != nil {
		program = hostpath.OfFD(int(b.bundled.Fd()))
	}
	return Unusable(b.Path, syscall.Exec(program, append([]string{"bwrap"}, args...), os.Environ()).Error())
}
