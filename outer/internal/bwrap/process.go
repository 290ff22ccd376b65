//go:build linux

package bwrap

import (
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// closed stands in a table of descriptors for a number that the child does not get.
const closed = ^uintptr(0)

// Process is a running bubblewrap.
type Process struct {
	output     int
	parentPipe [2]int // a pipe that is never written; its read end is the standard input
	done       chan struct{}
	status     unix.WaitStatus

	mu  sync.Mutex
	pid int // zero once it is reaped, and so free to be another's
}

// Mounter is the mounter's work, if it has any.
type Mounter struct {
	Inner string   // the program that does it
	Links []string // the symlinks to hold in place
	Draft []string // the tasks for a draft, which need Serve
	Serve bool     // it is also to stay, and take orders on handoff.OrdersFD
}

// wrap returns the arguments and attributes with which the mounter starts bubblewrap.
func (m Mounter) wrap(program string, argv []string) ([]string, *syscall.SysProcAttr) {
	// The mounter maps its own ids. To write the maps from here, Go would have to copy this whole process.
	mode, sys := handoff.HoldLinks, &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_VM | unix.CLONE_VFORK, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN}}
	user := []string{handoff.MapUser, strconv.Itoa(os.Geteuid()), strconv.Itoa(os.Getegid())}
	if os.Geteuid() == 0 { // Bubblewrap needs it to map root, and under no_new_privs cannot gain it.
		sys.AmbientCaps = append(sys.AmbientCaps, unix.CAP_SETFCAP)
	}
	if len(m.Links)+len(m.Draft) > 0 {
		sys.Cloneflags |= unix.CLONE_NEWNS
	}
	if m.Serve {
		// An overlay copies files up with its maker's rights, and setns needs CAP_SYS_CHROOT.
		mode, sys.AmbientCaps = handoff.Mounter, append(sys.AmbientCaps, unix.CAP_DAC_OVERRIDE, unix.CAP_SYS_CHROOT)
	}
	return slices.Concat([]string{m.Inner, mode}, user, m.Draft, m.Links, []string{"--", program}, argv), sys
}

// Start starts b with no environment but env and, by their numbers, the
// descriptors in files. It has none of the caller's streams and no terminal.
// If m has work, the mounter starts in its place, and starts bubblewrap.
func (b *Binary) Start(m Mounter, args, env []string, files map[int]int) (*Process, error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	defer hostfs.Close(pipe[1])
	p := &Process{output: pipe[0], done: make(chan struct{})}
	if err := unix.Pipe2(p.parentPipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		hostfs.Close(p.output)
		return nil, os.NewSyscallError("pipe", err)
	}

	table := []uintptr{uintptr(p.parentPipe[0]), uintptr(pipe[1]), uintptr(pipe[1])}
	for number, fd := range files {
		for len(table) <= number {
			table = append(table, closed)
		}
		table[number] = uintptr(fd)
	}
	program := b.Path
	if b.bundled != nil {
		program, table = hostfs.OfFD(len(table)), append(table, b.bundled.Fd())
	}

	argv := append([]string{"bwrap"}, args...)
	sys, viaMounter := new(syscall.SysProcAttr), len(m.Links) > 0 || m.Serve
	if viaMounter {
		argv, sys = m.wrap(program, argv)
		program = m.Inner
	}
	sys.Setsid = true // A signal to the caller's group would kill it. There is no Pdeathsig: see DieWithCaller.

	pid, err := syscall.ForkExec(program, argv, &syscall.ProcAttr{Dir: "/", Env: env, Files: table, Sys: sys})
	if err != nil {
		p.Close()
		if len(m.Links) > 0 {
			return nil, handoff.CannotHold(m.Links[0], err)
		} else if viaMounter {
			return nil, fault.New(fault.FeatureUnavailable, "the mounter cannot start: %v", err)
		}
		return nil, Unusable(b.Path, err.Error())
	}
	p.pid = pid
	go p.reap(pid)
	return p, nil
}

// reap waits for bubblewrap to exit, and ends its process group while the id is still its own.
func (p *Process) reap(pid int) {
	for unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		continue
	}
	p.mu.Lock()
	_ = unix.Kill(-pid, unix.SIGKILL) // If it was killed just after its fork, its child would wait for it for ever.
	_, _ = unix.Wait4(pid, &p.status, unix.WNOHANG, nil)
	p.pid = 0
	p.mu.Unlock()
	close(p.done)
}

// DieWithCaller has the kernel kill bubblewrap when this process ends, and so
// closes the pipe. Call it only once the inner stage has spoken: bubblewrap's
// child waits for its parent after the fork, and does not notice its death.
// Until then, the inner stage ends by finding its connection closed.
func (p *Process) DieWithCaller() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, setting := range [][2]int{{unix.F_SETOWN, -p.pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(uintptr(p.parentPipe[0]), setting[0], setting[1]); err != nil {
			return os.NewSyscallError("fcntl", err)
		}
	}
	return nil
}

// ExitStatus waits for the process, and returns the inner stage's exit status.
func (p *Process) ExitStatus() int {
	<-p.done
	return p.status.ExitStatus()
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
func (p *Process) Close() { control.CloseFDs(p.output, p.parentPipe[0], p.parentPipe[1]) }

// Output waits for the process, and returns what it printed.
func (p *Process) Output() string {
	<-p.done
	buf := make([]byte, 16<<10)
	n, _ := unix.Read(p.output, buf) // It does not wait for whoever else may hold the pipe.
	return string(buf[:max(n, 0)])
}

// Exec replaces this process with b, and returns only on failure.
func (b *Binary) Exec(args, env []string) error {
	program := b.Path
	if b.bundled != nil {
		program = hostfs.OfFD(int(b.bundled.Fd()))
	}
	return Unusable(b.Path, syscall.Exec(program, append([]string{"bwrap"}, args...), env).Error())
}
