//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/mounter"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// grant is one call of Grant, and what it holds on the host.
type grant struct {
	*survey.Widening
	pins         hostfs.Pins
	placeholders *placeholder.Set
	stage        control.Stage
	widen        control.Widen
	// again marks a later attempt. A layer may have lacked a mount point, in a folder that the host has made since the start.
	again bool
	// visible are the paths that commands may have reached, even if the grant has failed.
	visible []string
}

func (g *grant) release() {
	g.placeholders.Release()
	g.pins.Close()
}

// current returns the survey with every grant so far.
func (s *Sandbox) current() *survey.Survey { return cmp.Or(s.widened.Load(), s.survey) }

// Grant adds the Write and Read paths of p: all of them, or none. It returns lines for the user.
func (s *Sandbox) Grant(p policy.Policy) (notices []string, err error) {
	s.granting.Lock()
	defer s.granting.Unlock()
	s.monitor.Check()
	if s.Failure() != nil || s.ended() {
		return nil, cmp.Or(s.Failure(), errEnded())
	} else if err := s.guards.CheckGrants(); err != nil {
		return nil, err
	}

	scope, err := s.current().With(p)
	if err != nil {
		return nil, err
	}
	var g *grant
	var visible []string
	for attempt := 1; ; attempt++ { // Commands may be changing the folders that are surveyed.
		g = &grant{pins: hostfs.Pins{}, again: attempt > 1}
		if err = s.applyGrant(g, scope); err == nil {
			break
		}
		visible = append(visible, g.visible...)
		if g.release(); attempt == maxStarts || !errors.Is(err, fault.PathVanished) && !errors.Is(err, fault.PathReplaced) {
			return nil, withVisible(err, visible)
		}
	}
	s.grants = append(s.grants, g)
	s.mu.Lock()
	s.grantWarnings = slices.Concat(s.grantWarnings, g.Survey.Warnings) // The notices are about this moment.
	s.mu.Unlock()
	s.widened.Store(g.Survey)
	s.forgetDefaults()
	return slices.Concat(g.Survey.Warnings, g.Survey.Notices), nil
}

// withVisible adds to a grant's failure what it has shown all the same.
func withVisible(err error, paths []string) error {
	if len(paths) == 0 {
		return err
	}
	failure := *fault.From(err)
	failure.Message += "; for a moment, commands could reach " + strings.Join(slices.Compact(slices.Sorted(slices.Values(paths))), ", ")
	return &failure
}

func (s *Sandbox) applyGrant(g *grant, scope *survey.Scope) (err error) {
	if g.Widening, err = s.current().Widen(context.Background(), scope); err != nil {
		return err
	}
	if s.mounter == nil && len(g.Change.Paths) > 0 {
		return survey.OnlyAtStart("that takes the mounter, and %s", cmp.Or(s.spec.noMounter, "this sandbox has none")).
			WithHint("stop the sandbox, and start it with the flag; `airlock doctor` says what this host lacks")
	}
	if g.placeholders, err = placeholder.Hold(s.spec.state.Placeholders(), g.Placeholders); err != nil {
		return err
	}
	defer s.gate.Load().ExpectMounts()()
	// The gate judges git's pointers by what commands can write, so it must learn of that first.
	if err = s.widenGate(g.Survey, g.pins); err == nil {
		err = s.describeGrant(g)
	}
	if err == nil {
		err = s.monitor.Widen(g.Widening, g.pins, func(guards []control.Guard, check func() error) error {
			g.widen.Guards = guards
			return s.mountGrant(g, check)
		})
	}
	if err != nil {
		s.gate.Load().Follow(s.current())
	}
	return err
}

// mountGrant builds the mounts aside, and shows them once nothing else can fail.
func (s *Sandbox) mountGrant(g *grant, checkMountPoints func() error) error {
	stage := func(revealed []string) error {
		// A mount in a mask's place is in the plan's Uncovered, or is to stay.
		byName := slices.DeleteFunc(slices.Clone(revealed), func(name string) bool {
			m := s.current().Plan.MountAt(name)
			return m.Dest == name && m.Maker != plan.ByName
		})
		g.stage.Uncover = append(g.stage.Uncover, byName...)
		if err := s.mounter.Stage(g.stage); err != nil {
			return err
		} else if err := checkMountPoints(); err != nil {
			return err
		}
		g.Survey.Warnings = append(g.Survey.Warnings, g.Survey.RecordWritable(s.spec.state)...)
		g.visible = slices.Concat(g.stage.Uncover, revealed)
		return nil
	}
	err := s.layers.widen(g.Widening, g.again, stage, s.mounter.Commit)
	if err != nil && !errors.Is(err, fault.ProtectionLost) {
		s.mounter.Discard()
		if s.ended() && !mounter.Refused(err) {
			return errEnded()
		}
		return err
	}
	if err == nil {
		err = s.tellOfGrant(g)
	}
	if err != nil { // Commands can reach the mounts by now, and those cannot be taken back safely.
		err = fault.New(fault.ProtectionLost, "a grant failed once it was mounted, and the sandbox was stopped: %s", fault.From(err).Message).
			WithHint("start it again, with the flag")
		for _, tree := range g.stage.Trees {
			g.visible = append(g.visible, tree.Grafts[0].Dest)
		}
		s.stopFor(withVisible(err, g.visible))
	}
	return err
}

// tellOfGrant has PID 1 verify the mounts, and widen Landlock for later commands.
func (s *Sandbox) tellOfGrant(g *grant) error {
	s.asking.Lock()
	defer s.asking.Unlock()
	if err := s.conn.Send(&g.widen); err != nil {
		return err
	}
	var answer control.Widened
	_, err := s.conn.Expect(&answer)
	if answer.Apart {
		g.Survey.Notices = append(g.Survey.Notices, "before Linux 7.0, Landlock keeps the commands that follow this grant from signalling the processes that are running now")
	}
	return err
}
