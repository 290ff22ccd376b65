//go:build linux

package confine

import (
	"golang.org/x/sys/unix"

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
	for _, object := range grant.Mounts {
		var mounted unix.Stat_t
		switch err := unix.Lstat(object.Dest, &mounted); {
		case err != nil:
			return mismatch(object.Dest, err.Error())
		case object.Inode != 0 && (mounted.Dev != object.Device || mounted.Ino != object.Inode):
			return mismatch(object.Dest, "it is not the pinned object")
		case object.ReadOnly && !isReadOnly(object.Dest):
			return mismatch(object.Dest, notReadOnly)
		}
	}
	return verifyMounts(control.Setup{Anchors: grant.Anchors})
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
