//go:build linux

package sandbox

import (
	"context"
	"errors"

	"github.com/airlock/airlock/outer/internal/gate"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/report/explain"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// maxGateLines bounds what the user is told of one command's denials. The report has the rest.
const maxGateLines = 10

func (s *Spec) checkGate() error {
	if s.scope.Policy().Git != policy.GitCommit {
		return nil
	}
	return survey.CheckFUSE()
}

// gitProtection returns what the report says of git.
func (s *Spec) gitProtection() (protection, fallback string) {
	switch {
	case s.Survey.Policy.Git != policy.GitCommit:
		return report.GitRead, ""
	case s.Survey.Git.HasGate, s.draft != nil && len(s.Survey.Git.Committable) == 0: // A draft is applied through the same rules.
		return report.GitGate, ""
	default:
		return report.GitMounts, s.NoGate
	}
}

func markGateFailure(err error) error {
	if errors.Is(err, fault.FeatureUnavailable) {
		return gateFailed{err}
	}
	return err
}

func (s *Sandbox) prepareGate(context.Context) error {
	if len(s.survey.Git.Gated) == 0 {
		return nil
	}
	g, err := s.newGate(s.survey, s.spec.scope.Pins)
	s.gate.Store(g)
	return markGateFailure(err)
}

func (s *Sandbox) newGate(surveyed *survey.Survey, pins hostfs.Pins) (*gate.Gate, error) {
	return gate.New(surveyed, pins, gate.Hooks{Guard: s.monitor.Add, Mount: s.mountShare, Denied: s.recordGateDenial, Stop: s.stopForPlant})
}

// serveGate returns the device number of the gate's filesystem.
func (s *Sandbox) serveGate(g *gate.Gate) (uint64, error) {
	connection, device, err := s.mounter.OpenGate()
	if err == nil {
		err = g.Serve(connection)
	}
	return device, err
}

// widenGate has the gate serve a grant's repositories too. It starts the gate if these are the first.
func (s *Sandbox) widenGate(surveyed *survey.Survey, pins hostfs.Pins) error {
	if g := s.gate.Load(); g != nil {
		g.Follow(surveyed)
		return g.AddShares(surveyed.Git.Gated, pins)
	} else if len(surveyed.Git.Gated) == 0 {
		return nil
	}
	g, err := s.newGate(surveyed, pins)
	if err == nil {
		_, err = s.serveGate(g)
	}
	if err != nil {
		g.Close()
		return err
	}
	s.gate.Store(g)
	return nil
}

// mountGate starts the gate and mounts its shares. It returns what the inner stage is to find.
func (s *Sandbox) mountGate() (mounted []control.Layer, _ error) {
	device, err := s.serveGate(s.gate.Load())
	if err != nil {
		return nil, markGateFailure(err)
	}
	var order control.Protect
	for _, m := range s.survey.Plan.Mounts {
		if m.Gate != plan.NoGate && !m.BehindGate() {
			order.Shares = append(order.Shares, control.Share{Dest: m.Dest, Name: s.gate.Load().Share(m.Source)})
			mounted = append(mounted, control.Layer{Dest: m.Dest, Device: device})
		}
	}
	return mounted, markGateFailure(s.mounter.Protect(order))
}

func (s *Sandbox) mountShare(hostPath, share string) error {
	var order control.Protect
	for _, dest := range s.current().Plan.WritableAt(hostPath) {
		order.Shares = append(order.Shares, control.Share{Dest: dest, Name: share})
	}
	return s.mounter.Protect(order)
}

func (s *Sandbox) recordGateDenial(refusal gate.Denial) {
	folder := refusal.Folder
	if folder == s.survey.Workspace+"/.git" {
		folder = ".git"
	}
	denial := report.Denial{Kind: report.Write, Target: refusal.Path, Rule: explain.GateRule + refusal.Why, Count: 1, Allow: []string{"--write", folder}}
	s.recordDenial(denial, denial.Target+denial.Rule, maxGateLines)
}

func (s *Sandbox) stopForPlant(hostPath string) {
	s.stopFor(fault.New(fault.ProtectionLost, "a command made %s, which git on the host would enter; the sandbox was stopped", hostPath).
		WithHint("check that folder before you run git"))
}
