//go:build linux

package state

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state/tree"
)

const (
	upkeepInterval = 24 * time.Hour
	upkeepBudget   = 50 * time.Millisecond // for looking, and again for removing
	cacheLifetime  = 7 * 24 * time.Hour
)

// Expiry reports whether a folder that was last used so long ago may go.
type Expiry func(dir string, unused time.Duration) bool

func (d Dir) upkeepStamp() string { return string(d) + "/upkeep" }

// RequestUpkeep makes the next Upkeep due.
func (d Dir) RequestUpkeep() { _ = unix.Unlink(d.upkeepStamp()) }

// Upkeep removes the layers that are abandoned, and the caches that were not
// used for a week. Unless it is due, it costs one system call. It works for a
// moment at a time, and leaves what fails to Clean, which reports it.
func (d Dir) Upkeep(abandoned Expiry) {
	stamp, err := hostfs.Lstat(d.upkeepStamp())
	if err != nil || stamp.Exists && time.Since(time.Unix(0, stamp.Modified)).Abs() < upkeepInterval {
		return
	}
	d.RequestUpkeep()
	// On a full disk there is no stamp, and all the more reason to go on.
	if unix.Mknod(d.upkeepStamp(), unix.S_IFREG|0o600, 0) == unix.EEXIST {
		return
	}
	withinBudget(func(ctx context.Context) {
		d.discard(ctx, d.Caches(), func(_ string, unused time.Duration) bool { return unused > cacheLifetime })
		d.discard(ctx, d.Layers(), abandoned)
	})
	ctx, cancel := context.WithTimeout(context.Background(), upkeepBudget)
	defer cancel()
	if _, err := tree.Remove(ctx, unix.AT_FDCWD, d.trash()); err == context.DeadlineExceeded {
		d.RequestUpkeep()
	}
}

// withinBudget does not wait for work that hangs, as a look at a workspace on a dead server can.
func withinBudget(work func(context.Context)) {
	ctx, done := context.WithTimeout(context.Background(), upkeepBudget)
	go func() {
		defer done()
		work(ctx)
	}()
	<-ctx.Done()
}

// discard moves the expired folders in parent to the trash, so that none is ever used half removed.
func (d Dir) discard(ctx context.Context, parent string, expired Expiry) {
	entries, err := hostfs.ReadDir(parent, -1)
	if err != nil {
		return
	}
	for _, i := range mathrand.Perm(len(entries)) { // The budget may not cover them all.
		if ctx.Err() != nil {
			return
		}
		dir := parent + "/" + entries[i].Name()
		entry, err := hostfs.Lstat(dir)
		if err != nil || !entry.Exists || !expired(dir, time.Since(time.Unix(0, entry.Modified))) {
			continue
		}
		if fd, err := lock(dir, unix.LOCK_EX); err == nil {
			_ = os.Mkdir(d.trash(), 0o700)
			if os.Rename(dir, d.trash()+"/"+rand.Text()) != nil { // As on a full disk.
				_, _ = tree.Remove(ctx, unix.AT_FDCWD, dir)
			}
			hostfs.Close(fd)
		}
	}
}
