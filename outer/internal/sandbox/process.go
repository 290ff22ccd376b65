//go:build linux

package sandbox

import (
	"time"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/mounter"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/denylist"
	"github.com/airlock/airlock/shared/handoff"
)

// line is all that bubblewrap is started with.
type line struct {
	command   *bwrap.Command
	denyList  string
	delegated bool // the mounter is to stay, and take orders
}

// assemble completes a layout from a survey, and turns it into a line.
func (s *Spec) assemble(surveyed *survey.Survey, layout bwrap.Layout) (l line, err error) {
	if l.denyList, err = denylist.Encode(surveyed.DeniedSockets); err != nil {
		return l, err
	}
	shown := surveyed.Plan.At(s.Inner)
	// A command can replace a symlink, and a sandbox that stays up would run the result for the next.
	layout.LinkInner = !s.options.StayUp && shown.Shows(s.Inner) && !surveyed.Plan.OnLayer(s.Inner) && shown.Access == plan.Read && !surveyed.Trust.Is(trust.Granted, s.Inner)
	layout.Plan, layout.HostNetwork, layout.Sockets = surveyed.Plan, surveyed.Policy.Net == policy.NetHost, surveyed.AllowedSockets
	layout.Listable, layout.Enterable = surveyed.MountPoints.Listable, surveyed.MountPoints.Enterable
	l.delegated = surveyed.Plan.Delegated
	l.command, err = s.Bwrap.Assemble(layout)
	return l, err
}

// started is a bubblewrap that has been started. Its inner stage does nothing until it gets its Setup.
type started struct {
	process *bwrap.Process
	conn    *control.Conn
	mounter *mounter.Client // nil unless the plan delegates to it
}

// start starts bubblewrap and greets the inner stage. The result must be closed, even after an error.
func (s *Spec) start(l line, draftTasks []string, pin func(hostPath string) (int, error)) (b started, err error) {
	files := map[int]int{}
	for number, name := range l.command.Files {
		if files[number], err = pin(name); err != nil {
			return b, err
		}
	}
	for number, content := range l.command.Data {
		if files[number], err = hostfs.InMemory(content); err != nil {
			return b, err
		}
		defer hostfs.Close(files[number])
	}
	if b.conn, files[handoff.ControlFD], err = control.Pair(); err != nil {
		return b, err
	}
	defer hostfs.Close(files[handoff.ControlFD])
	_ = b.conn.Send(&control.Hello{Version: control.Version}) // This process still holds the other end.
	if l.delegated {
		_ = b.conn.Send(&control.Locate{})
		if b.mounter, files[handoff.OrdersFD], err = mounter.New(); err != nil {
			return b, err
		}
		defer hostfs.Close(files[handoff.OrdersFD])
	}
	work := bwrap.Mounter{Inner: s.Inner, Links: l.command.Links, Draft: draftTasks, Serve: l.delegated}
	// No variable of the command's, such as LD_PRELOAD, reaches either program.
	env := []string{denylist.Variable + "=" + l.denyList}
	b.process, err = s.Bwrap.Start(work, l.command.Args, env, files)
	return b, err
}

// hangUp has PID 1 exit. Bubblewrap then reaps it, which a killed bubblewrap could not.
func (b started) hangUp() {
	if b.conn != nil {
		b.conn.Close()
	}
}

// endProcess ends all that is inside.
func (b started) endProcess() {
	if b.hangUp(); b.process != nil {
		defer time.AfterFunc(control.Grace, b.process.Kill).Stop()
		<-b.process.Done()
	}
}

// closeProcess is endProcess, and releases the rest.
func (b started) closeProcess() {
	b.endProcess()
	if b.mounter.Close(); b.process != nil {
		b.process.Close()
	}
}
