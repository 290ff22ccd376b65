//go:build linux

package survey

import (
	"os"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

func (t *Scope) verifyPins() error {
	p := &t.policy
	for _, pin := range p.Pins {
		readOnly := slices.Contains(p.Read, pin.Path) || slices.Contains(p.AllowSockets, pin.Path) ||
			slices.ContainsFunc(p.Mounts, func(m policy.Mount) bool { return m.Source == pin.Path && !m.Writable })
		if err := t.Pins.Verify(pin, !readOnly); err != nil {
			return err
		}
	}
	return nil
}

// Pinned returns the surveyed policy with the identity of each granted path.
func (t *Scope) Pinned(s *Survey) (policy.Policy, error) {
	p := s.Policy
	if p.Pins = nil; t.unfit != "" {
		return p, fault.New(fault.PolicyInvalid, "%s", t.unfit).WithHint("choose one with --workspace")
	}
	for _, g := range s.grants {
		if !g.Exists || g.implied || slices.ContainsFunc(p.Pins, func(pin policy.Pin) bool { return pin.Path == g.Path }) {
			continue
		}
		fd, err := t.Pins.Open(g.Path, g.writable)
		if err != nil {
			return p, err
		}
		pin, err := hostfs.PinOf(fd, g.Path)
		if err != nil {
			return p, &os.PathError{Op: "cannot pin", Path: g.Path, Err: err}
		}
		p.Pins = append(p.Pins, pin)
	}
	return p, nil
}

// RecordWritable notes where the sandbox can write, for later runs to distrust.
func (s *Survey) RecordWritable(dir state.Dir) (warnings []string) {
	for _, g := range s.grants {
		if !g.writable || !g.IsDir() && !g.IsRegular() {
			continue
		}
		if err := dir.RecordWritable(g.Entry); err != nil {
			warnings = addLine(warnings, "later runs will not know that a sandbox could write in %s: %v", g.Path, err)
		}
	}
	return warnings
}
