//go:build linux

package sandbox

import (
	"context"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
)

// source returns what to bind for m, and notes a mask that has to be made.
func (s *Spec) source(m *plan.Mount) string {
	mask, masked := maskOf(m)
	if !masked {
		return m.Source
	}
	name := s.state.MaskPath(mask)
	s.masks[name] = mask
	return name
}

// maskOf returns what m shows in place of the host's object, if it does.
func maskOf(m *plan.Mount) (_ state.Mask, masked bool) {
	mask := state.Mask{IsDir: m.IsDir}
	switch m.Access {
	case plan.Redact:
		mask.Content = &m.Content
	case plan.Hide:
		for _, child := range m.Children {
			point := strings.TrimPrefix(child.Dest[len(m.Dest):], "/")
			if child.IsDir {
				point += "/"
			}
			mask.MountPoints = append(mask.MountPoints, point)
		}
		mask.MountPoints = append(mask.MountPoints, survey.DeniedNames(m)...)
	default:
		return mask, false
	}
	return mask, true
}

// makeMasks makes the masks that source has noted, and keeps `airlock clean` from removing them.
func (s *Sandbox) makeMasks(ctx context.Context) error {
	lock, err := s.spec.state.HoldMasks(ctx)
	if err != nil {
		return err
	}
	s.locks = append(s.locks, lock)
	for _, mask := range s.spec.masks {
		if err := s.spec.state.MakeMask(mask); err != nil {
			return err
		}
	}
	// For a later run, which may need it on a full disk.
	_ = s.spec.state.MakeMask(state.Mask{IsDir: true})
	return nil
}
