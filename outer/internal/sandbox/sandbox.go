//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/denylist"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// startLimit bounds bubblewrap's work. The most mounts allowed take about a fifth.
const startLimit = time.Minute

const perMount = startLimit / plan.MaxMounts

// Sandbox is a sandbox that has been launched. It must be closed.
type Sandbox struct {
	spec         *Spec
	process      *bwrap.Process
	conn         *control.Conn
	ready        *control.Ready
	placeholders *placeholder.Set
	held         []int // locks on the state
	guards       []guard
	mountpoints  []hostfs.Entry // under the guards, and under the masks on sockets
	network      network
	endStart     func() error // ends the watch over the start, and says if it struck
	usual        atomic.Pointer[usualTerms]
	stopping     atomic.Bool
	closing      sync.Once
	closed       chan struct{}

	telling sync.Mutex
	told    []control.Store // what PID 1 knows of the stores

	mu       sync.Mutex
	failure  error // why it was stopped
	visits   map[*visit]bool
	idle     *time.Timer
	watching bool // a command may have run, and the last check is still to come
	stores   []store
	warned   []string
	created  creations
}

// Launch starts bubblewrap and does not wait for it. ctx bounds the start only.
// The Sandbox takes over the Spec, even on an error.
func (b *Spec) Launch(ctx context.Context) (*Sandbox, error) {
	s := &Sandbox{spec: b, closed: make(chan struct{}), visits: map[*visit]bool{}}
	s.network.sandbox = s
	prepare := func() error { return job.Prepare(ctx, b.commandTimeout(), s.prepareHost) }
	for _, step := range []func() error{s.network.claimHostPorts, prepare, s.startBubblewrap} {
		if err := step(); err != nil {
			s.Close()
			return nil, err
		}
	}

	limit := startLimit
	if timeout := b.commandTimeout(); timeout > 0 {
		// A short timeout is no reason to wait for a hung bubblewrap, nor to kill a slow one.
		limit = min(limit, max(timeout, 5*time.Second)+time.Duration(b.Survey.Plan.Size())*perMount)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	stop := context.AfterFunc(ctx, func() {
		s.process.Kill()
		s.conn.Close() // Whatever else holds its other end must not keep Await waiting.
	})
	s.endStart = func() error {
		defer cancel()
		stop()
		return ctx.Err()
	}
	// If these fail it has died, and Await finds out why.
	if s.conn.Send(&control.Hello{Version: control.Version}) == nil {
		if err := s.conn.Send(&b.command.Setup); errors.Is(err, fault.LimitExceeded) {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// commandTimeout is the timeout that applies to the start too, if there is one.
func (b *Spec) commandTimeout() time.Duration {
	if b.options.StayUp {
		return 0
	}
	return b.Survey.Policy.Timeout
}

func (s *Sandbox) startBubblewrap() (err error) {
	s.spec.Survey.Warnings = append(s.spec.Survey.Warnings, s.spec.Survey.RecordWritable(s.spec.state)...)
	files := map[int]int{}
	for number, name := range s.spec.command.Files {
		if files[number], err = s.spec.pins.Open(name, s.spec.Survey.Trust.Writable(name)); err != nil {
			return err
		}
	}
	if s.conn, files[handoff.ControlFD], err = control.Pair(); err != nil {
		return err
	}
	defer hostfs.Close(files[handoff.ControlFD])
	// No variable of the command's, such as LD_PRELOAD, reaches either program.
	s.process, err = s.spec.Bwrap.StartBehind(bwrap.Mounter{Inner: s.spec.Inner, Links: s.spec.command.Links}, s.spec.command.Args, []string{denylist.Variable + "=" + s.spec.denyList}, files)
	return err
}

// Await waits until the inner stage has verified the sandbox and its network
// is up. After an error, no command has begun.
func (s *Sandbox) Await() error {
	ready := new(control.Ready)
	_, err := s.conn.Expect(ready)
	if err == nil {
		s.ready = ready
		err = cmp.Or(s.process.DieWithCaller(), s.network.open())
	}
	if err == nil && s.movedMountpoint(false) != nil {
		err = cmp.Or(s.hostChange(), s.movedMountpoint(false))
	}
	if late := s.endStart(); err != nil || late != nil {
		return s.diagnose(err, late)
	}
	// If it has died since, the command's connection says so.
	_ = s.conn.Send(&control.Checked{}, s.created.inotify...)
	if !s.spec.options.StayUp {
		_ = s.conn.Send(&control.Go{})
	}
	s.watch()
	return nil
}

// diagnose says why the start failed. A normal start pays for none of this.
func (s *Sandbox) diagnose(err, late error) error {
	if errors.Is(err, fault.MountMismatch) {
		return cmp.Or(s.hostChange(), err)
	} else if refusal := new(fault.Error); errors.As(err, &refusal) {
		return err
	}
	s.endProcess()
	switch late {
	case nil:
	case context.DeadlineExceeded:
		s.spec.Bwrap.Forget()
		return bwrap.Unusable(s.spec.Bwrap.Path, "it did not start the sandbox in time")
	default:
		return late
	}
	if err := s.hostChange(); err != nil {
		return err
	}
	s.spec.Bwrap.Forget()
	return s.spec.Bwrap.Diagnose(s.process.Output())
}

// endProcess ends all that is inside. PID 1 exits when its connection closes,
// and bubblewrap then reaps it, which a killed bubblewrap could not.
func (s *Sandbox) endProcess() {
	if s.conn != nil {
		s.conn.Close()
	}
	if s.process != nil {
		defer time.AfterFunc(control.Grace, s.process.Kill).Stop()
		<-s.process.Done()
	}
}

// Stop gives everything inside TERM and its grace, and then closes the sandbox.
func (s *Sandbox) Stop() {
	s.stopping.Store(true)
	if s.conn.Send(&control.Terminate{}) == nil {
		select {
		case <-s.process.Done():
		case <-time.After(2 * control.Grace):
		}
	}
	s.Close()
}

// Close kills whatever is inside, and undoes what Launch did on the host.
func (s *Sandbox) Close() {
	s.closing.Do(func() {
		s.endProcess()
		s.lastCheck()
		s.network.close()
		if s.process != nil {
			s.process.Close()
		}
		if s.endStart != nil {
			_ = s.endStart()
		}
		s.placeholders.Release()
		placeholder.Reclaim(s.spec.state.Placeholders())
		control.CloseFDs(s.held...)

		s.mu.Lock()
		defer s.mu.Unlock()
		if s.idle != nil {
			s.idle.Stop()
		}
		s.created.close()
		s.spec.Close()
		close(s.closed)
	})
}

// Closed is closed once the sandbox is.
func (s *Sandbox) Closed() <-chan struct{} { return s.closed }

// Failure returns why the sandbox was stopped, if not on request.
func (s *Sandbox) Failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// errEnded is the refusal of any use of a sandbox that is over.
func errEnded() error {
	return fault.New(fault.SandboxDead, "the sandbox has ended").WithHint("start it again")
}

// Survey returns what the sandbox was built from.
func (s *Sandbox) Survey() *survey.Survey { return s.spec.Survey }

// LandlockABI is the version of Landlock in force, or zero. It is known once a command has started.
func (s *Sandbox) LandlockABI() int { return s.ready.LandlockABI }
