//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/report/explain"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/filecmd"
)

// visit is what the keeper knows of one command.
type visit struct {
	sandbox  *Sandbox
	audits   []*git.Audit
	warnings []string

	// Under the sandbox's mu:
	refused  explain.Tally // by the proxy
	reported map[string]bool
	notices  []string
}

// Admit lets one more command in, unless the sandbox can no longer be
// trusted. ctx bounds the preparation of its caches.
func (s *Sandbox) Admit(ctx context.Context, request job.Request) (*job.Session, error) {
	v := &visit{sandbox: s, reported: map[string]bool{}}
	if err := s.enter(v); err != nil {
		return nil, err
	}
	ticket := &job.Session{Defaults: s.terms(request.Chdir), Finish: v.settle}
	if !s.spec.options.StayUp {
		ticket.AwaitReady = s.Await
	}
	ticket.MaySuspend = s.tellStores
	if filecmd.Is(request.Argv) {
		ticket.Env = s.zones().Environ() // No setting for commands, such as GODEBUG, may sway it.
	} else if s.spec.options.StayUp {
		err := job.Prepare(ctx, cmp.Or(request.Timeout, ticket.Timeout), func(ctx context.Context) error {
			v.warnings = s.seed(ctx, ticket.Dir, request.Argv)
			return nil
		})
		if err != nil {
			v.settle(nil)
			return nil, err
		}
	}
	for _, repo := range s.spec.Survey.Committable {
		v.audits = append(v.audits, git.NewAudit(repo))
	}

	conn, theirs, err := control.Pair()
	if err != nil {
		v.settle(nil)
		return nil, err
	}
	defer hostfs.Close(theirs)
	_ = s.conn.Send(&control.Attach{}, theirs) // If PID 1 is gone, the job finds its connection closed.
	ticket.Conn = conn
	return ticket, nil
}

func (s *Sandbox) enter(v *visit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spec.options.StayUp {
		if s.ended() && s.failure == nil {
			return errEnded()
		}
		if err := s.checkGuards(); err != nil {
			return err
		}
		if err := s.checkGrants(); err != nil {
			return err
		}
	}
	s.visits[v] = true
	s.noteActivity()
	return nil
}

// terms returns the usual terms again, unless the start folder or the network differs.
func (s *Sandbox) terms(chdir string) job.Defaults {
	ports, _ := s.network.served()
	if last := s.usual.Load(); last != nil && chdir == "" && slices.Equal(last.ports, ports) {
		return last.terms
	}
	terms := s.newTerms(chdir)
	if chdir == "" {
		s.usual.Store(&usualTerms{terms, ports})
	}
	return terms
}

// usualTerms are those of a command without --chdir, while these ports are served.
type usualTerms struct {
	terms job.Defaults
	ports []uint16
}

func (s *Sandbox) newTerms(chdir string) job.Defaults {
	terms := job.Defaults{Dir: s.spec.Survey.Dir, Timeout: s.spec.Survey.Policy.Timeout, StayUp: s.spec.options.StayUp}
	if chdir != "" {
		terms.Dir = s.spec.Survey.StartDir(chdir)
	}
	settings := s.network.environ(s.spec.Survey.Env)
	if s.spec.Survey.Cache != nil {
		cache := *s.spec.Survey.Cache
		_, served := s.network.served()
		cache.Offline = s.spec.Survey.Policy.Net != policy.NetHost && !needsSetup(s.spec.Survey.Policy) && !served
		settings = append(settings, cache.Environ()...)
	}
	env := s.spec.Survey.Env.With(settings...)
	// A shell's own name for the folder is kept, where it is true inside.
	if pwd, err := hostfs.Lookup(env.Get("PWD")); err != nil || pwd.Path != terms.Dir || slices.ContainsFunc(pwd.Links, s.unseen) {
		env = env.With("PWD=" + terms.Dir)
	}
	terms.Env = env.Grant(s.spec.Survey.Caller.Env, s.spec.Survey.Policy.Env)
	for _, g := range s.guards {
		if g.InWritable || s.spec.Survey.Trust.Writable(g.Path) {
			terms.Guarded = append(terms.Guarded, g.Path)
		}
	}
	return terms
}

func (s *Sandbox) unseen(hostPath string) bool {
	return !s.spec.Survey.Plan.At(hostPath).Shows(hostPath)
}

// proxyRefused charges a refusal to each command that is running: a connection
// does not say whose it is.
func (s *Sandbox) proxyRefused(refusal proxy.Denial) {
	denial := report.Denial{Kind: report.Connect, Target: refusal.Target, Rule: refusal.Rule, Count: 1, Allow: refusal.Allow}
	say := false
	s.mu.Lock()
	for v := range s.visits {
		v.refused.Add(denial)
		if v.reported[refusal.Host] || len(v.reported) >= report.MaxDenials {
			continue
		}
		if v.reported[refusal.Host], say = true, !s.spec.options.StayUp; !say {
			v.notices = append(v.notices, explain.Line(denial))
		}
	}
	s.mu.Unlock()
	if say {
		s.spec.options.Notice(explain.Line(denial))
	}
}

// settle ends the visit, and with it a sandbox that does not stay up.
func (v *visit) settle(attempts []control.Attempt) *job.Outcome {
	s := v.sandbox
	if !s.spec.options.StayUp {
		s.endProcess()
		defer s.Close() // After the judging, which looks at the placeholders.
	}
	if s.ended() {
		s.lastCheck()
	}
	s.mu.Lock()
	delete(s.visits, v)
	s.noteActivity()
	failure := s.checkGuards()
	s.mu.Unlock()

	r := s.report()
	verdict := &job.Outcome{Report: r, Notices: v.notices}
	if failure != nil {
		r.Fail(failure)
	}
	r.Warnings = append(r.Warnings, v.warnings...)
	if s.ready != nil {
		v.explain(attempts, verdict)
	}
	var left []string // what the command has left that the user should look at
	for _, audit := range v.audits {
		left = append(left, audit.Warnings(s.guarded)...)
		audit.Close()
	}
	if s.ready != nil {
		left = slices.Concat(left, s.spec.Survey.Unguarded.Changes(), s.newVolatileWarnings())
	}
	for _, warning := range left {
		r.Warnings, verdict.Notices = append(r.Warnings, warning), append(verdict.Notices, "warning: "+warning)
	}
	return verdict
}

// newVolatileWarnings tells of each uncovered store once.
func (s *Sandbox) newVolatileWarnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh := slices.DeleteFunc(s.spec.Survey.Stores.VolatileWarnings(), func(warning string) bool { return slices.Contains(s.warned, warning) })
	s.warned = append(s.warned, fresh...)
	return fresh
}

func (s *Sandbox) guarded(hostPath string) bool {
	return slices.ContainsFunc(s.guards, func(g guard) bool { return plan.Within(hostPath, g.Path) })
}

func (v *visit) explain(attempts []control.Attempt, verdict *job.Outcome) {
	s, r, tally := v.sandbox, verdict.Report, &v.refused
	known := len(tally.Denials)
	judge := explain.Judge{
		Caller: s.spec.Survey.Caller, Plan: s.spec.Survey.Plan, UnixSockets: s.ready.UnixSockets, AllowedSockets: s.spec.Survey.AllowedSockets, HostNetwork: s.spec.Survey.Policy.Net == policy.NetHost,
	}
	judge.ServedPorts, judge.Proxied = s.network.served()
	judge.Record(attempts, tally)
	r.Denials, r.DenialsOmitted = append(r.Denials, tally.Denials...), tally.Omitted

	switch {
	case s.ready.Watching:
		r.Observed = []report.Kind{report.Write, report.Read, report.Connect}
		verdict.Notices = append(verdict.Notices, explain.Lines(tally.Denials[known:], tally.Omitted)...)
	case s.network.proxying():
		r.Observed = []report.Kind{report.Connect}
	}
	if tally.Unjudged > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("--explain could not keep %d further attempts, of which some may be denials", tally.Unjudged))
	}
	for _, warning := range r.Warnings {
		if strings.HasPrefix(warning, "--explain") {
			verdict.Notices = append(verdict.Notices, warning)
		}
	}
}

// report returns what is true of every command in the sandbox.
func (s *Sandbox) report() *report.Report {
	r := report.New()
	r.PolicySources = s.spec.Survey.Policy.SourceNames()
	for _, name := range s.spec.Survey.EnvDropped {
		if !slices.ContainsFunc(s.spec.Survey.Policy.Env, func(setting string) bool { return strings.HasPrefix(setting+"=", name+"=") }) {
			r.EnvDropped = append(r.EnvDropped, name)
		}
	}
	r.Warnings = append(append(r.Warnings, s.spec.Survey.Warnings...), s.spec.Survey.Notices...)
	if s.ready != nil {
		r.Warnings = append(r.Warnings, s.ready.Warnings...)
		r.Protections = &report.Protections{
			Network: networkName(s.spec.Survey.Policy.Net, s.network.proxying()), UnixSockets: string(s.ready.UnixSockets),
			Seccomp: true, Landlock: s.ready.LandlockABI > 0, // The inner stage is never ready without its filter.
		}
	}
	return r
}
