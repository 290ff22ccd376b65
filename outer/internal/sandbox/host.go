//go:build linux

package sandbox

import (
	"context"

	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/control"
)

// hostFiles is what a sandbox holds on the host for its mounts.
type hostFiles struct {
	state        state.Dir
	locks        []int
	placeholders *placeholder.Set
}

func (h *hostFiles) lockCache(ctx context.Context, dir string) error {
	fd, err := state.Hold(ctx, dir)
	if err == nil {
		h.locks = append(h.locks, fd)
	}
	return err
}

func (h *hostFiles) makeMasks(ctx context.Context, masks map[string]state.Mask) error {
	fd, err := h.state.HoldMasks(ctx)
	if err != nil {
		return err
	}
	h.locks = append(h.locks, fd)
	for _, mask := range masks {
		if err := h.state.MakeMask(mask); err != nil {
			return err
		}
	}
	return nil
}

func (h *hostFiles) makePlaceholders(specs []placeholder.Spec) (err error) {
	h.placeholders, err = placeholder.Hold(h.state.Placeholders(), specs)
	return err
}

func (h *hostFiles) release() {
	h.placeholders.Release()
	placeholder.Reclaim(h.state.Placeholders())
	control.CloseFDs(h.locks...)
}
