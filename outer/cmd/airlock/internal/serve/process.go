//go:build linux

package serve

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
)

// maxSignals is how many signals may wait for one command.
const maxSignals = 1024

// process takes the signals and sizes for a command, which may come before it has started.
type process struct {
	hasTerminal bool

	mu         sync.Mutex
	cmd        *outer.Cmd // once it has started
	size       *size      // that came before then
	signals    []unix.Signal
	signalling bool
}

func (p *process) started(cmd *outer.Cmd) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cmd = cmd
	p.catchUp()
}

// catchUp passes on what is waiting, if the command has started. Its errors only say that the command has ended.
func (p *process) catchUp() {
	if p.cmd != nil && p.size != nil {
		_ = p.cmd.Resize(outer.TerminalSize(*p.size))
		p.size = nil
	}
	if p.cmd != nil && len(p.signals) > 0 && !p.signalling {
		p.signalling = true
		go func() { // A signal can take a while, which the connection must not wait for.
			for sig := p.nextSignal(); sig != 0; sig = p.nextSignal() {
				_ = p.cmd.Signal(sig)
			}
		}()
	}
}

func (p *process) nextSignal() (sig unix.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.signalling = len(p.signals) > 0; p.signalling {
		sig, p.signals = p.signals[0], p.signals[1:]
	}
	return sig
}

func (c *call) signal(params signalParams) error {
	p, sig := c.process, unix.Signal(params.Signal)
	switch {
	case p == nil:
		return invalid("the request %s runs no command", c.ID)
	case sig == 0:
		return missing("signal")
	case sig == unix.SIGTSTP: // That would suspend the server with the command.
		sig = unix.SIGSTOP
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.signals) == maxSignals {
		return invalid("%d signals are already waiting for the request %s", maxSignals, c.ID)
	}
	p.signals = append(p.signals, sig)
	p.catchUp()
	return nil
}

func (c *call) resize(params resizeParams) error {
	p := c.process
	if p == nil || !p.hasTerminal {
		return invalid("the request %s has no terminal", c.ID)
	} else if err := params.check(); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size = &params.size
	p.catchUp()
	return nil
}
