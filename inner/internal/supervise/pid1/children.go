//go:build linux

package pid1

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
)

// children reaps every process that ends inside, orphans too.
type children struct {
	mu      sync.Mutex
	awaited map[int]chan control.Exited
	started chan struct{}
}

func newChildren() *children {
	c := &children{awaited: map[int]chan control.Exited{}, started: make(chan struct{}, 1)}
	go c.reap()
	return c
}

// start runs fork, and returns the channel that reports the child's exit.
func (c *children) start(fork func() (int, error)) (int, chan control.Exited, error) {
	c.mu.Lock() // The child may be reaped before fork has returned.
	defer c.mu.Unlock()
	pid, err := fork()
	if err != nil {
		return 0, nil, err
	}
	ended := make(chan control.Exited, 1)
	c.awaited[pid] = ended
	select {
	case c.started <- struct{}{}:
	default:
	}
	return pid, ended, nil
}

func (c *children) reap() {
	for range c.started {
		for {
			pid, status, err := process.Wait(-1, 0)
			if err != nil {
				break
			}
			if status.Stopped() { // It called PTRACE_TRACEME, and has not ended.
				continue
			}
			c.mu.Lock()
			if ended, ok := c.awaited[pid]; ok {
				delete(c.awaited, pid)
				ended <- process.Exited(status)
			}
			c.mu.Unlock()
		}
	}
}

// RunOne runs the command of a hand-written line, passes on the signals that
// PID 1 gets, and returns the command's status.
func RunOne(argv, env []string) (int, error) {
	signals := process.CatchSignals()
	streams := []int{0, 1, 2}
	pid, ended, err := newChildren().start(func() (int, error) {
		return process.Start(&control.Spawn{Argv: argv, Env: env, Targets: streams}, streams, nil)
	})
	if err != nil {
		return 0, err
	}
	for {
		select {
		case sig := <-signals:
			_ = unix.Kill(pid, sig.(unix.Signal)) // It may have just ended.
		case exited := <-ended:
			return exited.Status(), nil
		}
	}
}
