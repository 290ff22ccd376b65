//go:build linux

package confine

import (
	"github.com/airlock/airlock/inner/internal/confine/filter"
	"github.com/airlock/airlock/inner/internal/confine/landlock"
	"github.com/airlock/airlock/shared/control"
)

// Confinement is what Apply has put in force. Landlock cannot widen a domain,
// so the commands that follow a grant start from another thread, which gets all of it again.
type Confinement struct {
	Ready *control.Ready

	ruleset   *landlock.Ruleset // nil without Landlock, or unless the sandbox stays up
	intercept *filter.Intercept // nil without a listener
}

// VerifyGrant checks that the mounter built what it was told to.
func (*Confinement) VerifyGrant(grant control.Widen) error {
	return verifyMounts(control.Setup{Covers: grant.Mounts, Anchors: grant.Anchors})
}

// Widen confines the calling thread as Apply did its own, but lets it write to more. The thread must be
// locked, and have only the main filter. It returns the thread's listener, if it has one.
func (c *Confinement) Widen(writable []string) (*filter.Listener, error) {
	for _, path := range writable {
		if err := c.ruleset.AllowWrites(path); err != nil {
			return nil, err
		}
	}
	if err := c.ruleset.Enforce(); err != nil || c.intercept == nil {
		return nil, err
	}
	listener, err := filter.InstallListener(*c.intercept)
	return &listener, err
}

// PartsSignals reports whether the commands of one thread cannot signal those of another.
func (c *Confinement) PartsSignals() bool { return c.ruleset.ScopesSignals() }
