//go:build linux

package sandbox

import (
	"context"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state"
)

// source returns what to bind for m, and notes a mask that has to be made.
func (s *Spec) source(m *plan.Mount) string {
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
		mask.MountPoints = append(mask.MountPoints, deniedNames(m)...)
	default:
		return m.Source
	}
	name := s.state.MaskPath(mask)
	s.masks[name] = mask
	return name
}

// deniedNames returns the other files of a hidden folder in which Airlock shows
// something unasked, so that opening them still fails with EACCES, not ENOENT.
func deniedNames(m *plan.Mount) (names []string) {
	if len(m.Children) == 0 || slices.ContainsFunc(m.Children, func(child *plan.Mount) bool { return !child.Unwatched }) {
		return nil
	}
	entries, err := hostfs.ReadDir(m.Source, 100)
	if err != nil {
		return nil // They are hidden all the same.
	}
	for _, entry := range entries {
		shown := func(child *plan.Mount) bool { return child.Dest == m.Dest+"/"+entry.Name() }
		if entry.Type().IsRegular() && !slices.ContainsFunc(m.Children, shown) {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return names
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
	return nil
}
