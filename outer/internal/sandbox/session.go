//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"slices"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/report/explain"
	"github.com/airlock/airlock/outer/internal/sandbox/guard"
	"github.com/airlock/airlock/outer/internal/state/toolcache"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/filecmd"
)

// session is what the sandbox collects about one command.
type session struct {
	audits   []*git.Audit
	warnings []string
	sumsUp   bool       // its report is to say what the draft holds
	reported guard.Mark // what earlier commands were told of the guards

	// The sandbox's mu protects these.
	denials   explain.Tally
	reached   []report.Connection
	ofNetwork []string        // warnings
	told      map[string]bool // the subjects of the denials that have had a line
	notices   []string
}

// NewSession connects one more command to PID 1, unless the sandbox can no
// longer be trusted. ctx bounds the preparation of its caches.
func (s *Sandbox) NewSession(ctx context.Context, request job.Request) (*job.Session, error) {
	record := &session{reported: s.monitor.Reported(), told: map[string]bool{}, sumsUp: !request.NoChanges}
	if err := s.addSession(record); err != nil {
		return nil, err
	}
	session := &job.Session{
		Defaults: s.defaults(request.Chdir), CheckGuards: s.monitor.Heartbeat,
		Finish: func(attempts []control.Attempt) *job.Outcome { return s.finishSession(record, attempts) },
	}
	if !s.options.StayUp {
		session.AwaitReady = s.AwaitReady
	} else {
		s.layers.refresh()
		s.refreshDraft()
	}
	var err error
	if filecmd.Is(request.Argv) { // No setting for commands, such as GODEBUG, may affect it.
		session.Env = fileZones(s.current().Plan, s.survey.Trust.Workspace, s.options.StayUp).Environ()
		session.StandIns = nil
	} else if s.options.StayUp {
		err = job.Prepare(ctx, cmp.Or(request.Timeout, session.Timeout), func(ctx context.Context) error {
			record.warnings = s.seedCaches(ctx, new(toolcache.Progress), session.Dir, request.Argv)
			return nil
		})
	}
	if err == nil {
		record.audits = s.newAudits()
		session.Conn, err = s.attach()
	}
	if err != nil {
		session.Finish(nil)
		return nil, err
	}
	return session, nil
}

func (s *Sandbox) addSession(record *session) error {
	s.monitor.Check()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options.StayUp {
		if s.failure != nil || s.ended() {
			return cmp.Or(s.failure, errEnded())
		}
		if err := s.guards.CheckGrants(); err != nil {
			return err
		}
	}
	s.sessions[record] = true
	s.resetIdleTimer()
	return nil
}

// attach opens a job connection to PID 1.
func (s *Sandbox) attach() (*control.Conn, error) {
	conn, theirs, err := control.Pair()
	if err != nil {
		return nil, err
	}
	defer hostfs.Close(theirs)
	_ = s.conn.Send(&control.Attach{}, theirs) // If PID 1 is gone, the job finds its connection closed.
	return conn, nil
}

func (s *Sandbox) newAudits() (audits []*git.Audit) {
	if surveyed := s.current().Git; !surveyed.HasGate || surveyed.HasReadOnlyFiles {
		for _, repo := range surveyed.Committable {
			audits = append(audits, git.NewAudit(repo, surveyed.HasGate))
		}
	}
	return audits
}

func (s *Sandbox) recordProxyDenial(refusal proxy.Denial) {
	s.recordDenial(report.Denial{Kind: report.Connect, Target: refusal.Target, Rule: refusal.Rule, Count: 1, Allow: refusal.Allow}, refusal.Host, report.MaxDenials)
}

// recordConnection counts a target that was reached, for each command that is running.
func (s *Sandbox) recordConnection(target hostrule.Target) {
	text := target.String()
	s.mu.Lock()
	defer s.mu.Unlock()
	for record := range s.sessions {
		if i := slices.IndexFunc(record.reached, func(c report.Connection) bool { return c.Target == text }); i >= 0 {
			record.reached[i].Count++
		} else if len(record.reached) < report.MaxReached {
			record.reached = append(record.reached, report.Connection{Target: text, Count: 1})
		}
	}
}

// recordWarning adds a line to the report of each command that is running, and tells the user.
func (s *Sandbox) recordWarning(warning string) {
	s.mu.Lock()
	for record := range s.sessions {
		if record.ofNetwork = append(record.ofNetwork, warning); s.options.StayUp {
			record.notices = append(record.notices, warning)
		}
	}
	s.mu.Unlock()
	if !s.options.StayUp {
		s.options.notice(warning)
	}
}

// recordDenial counts a refusal for each command that is running: a request does not say
// whose it is. It tells the user of the first for each subject, up to a limit of lines.
func (s *Sandbox) recordDenial(denial report.Denial, subject string, lines int) {
	sayNow := false
	s.mu.Lock()
	for record := range s.sessions {
		record.denials.Add(denial)
		if record.told[subject] || len(record.told) >= lines || slices.Contains(s.options.Quiet, denial.Target) {
			continue
		}
		record.told[subject] = true
		if s.options.StayUp {
			record.notices = append(record.notices, explain.Line(denial))
		} else {
			sayNow = true
		}
	}
	s.mu.Unlock()
	if sayNow {
		s.options.notice(explain.Line(denial))
	}
}

// finishSession ends the session, and with it a sandbox that does not stay up.
func (s *Sandbox) finishSession(record *session, attempts []control.Attempt) *job.Outcome {
	if !s.options.StayUp {
		s.endProcess()
		defer s.Close() // After the report, which looks at the placeholders.
	}
	if s.ended() {
		s.monitor.Finish()
	} else {
		s.monitor.Check()
	}
	s.network.FlushDenials()
	s.mu.Lock()
	delete(s.sessions, record)
	s.resetIdleTimer()
	s.mu.Unlock()
	return s.outcome(record, attempts)
}
