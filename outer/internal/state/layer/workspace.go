//go:build linux

package layer

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
)

const (
	recordName = "workspace"

	// missingLimit is how long a store waits for a workspace that may be on an unmounted drive.
	missingLimit = 30 * 24 * time.Hour
)

// identity leaves out the device, whose number can change with each mount.
func identity(e hostfs.Entry) string { return fmt.Sprintf("%d.%d", e.ID.Inode, e.ID.Birth) }

// record notes the workspace in a new store, as a symlink's target: "IDENTITY PARENT'S-IDENTITY PATH".
func (f folder) record(workspace hostfs.Entry) error {
	if readLink(f.FD, recordName) != "" {
		return nil
	}
	witness := "none" // A mount point's parent says nothing of what was mounted.
	if parent, err := hostfs.Lstat(path.Dir(workspace.Path)); err == nil && parent.Exists && parent.ID.Device == workspace.ID.Device {
		witness = identity(parent)
	}
	err := unix.Symlinkat(identity(workspace)+" "+witness+" "+workspace.Path, f.FD, recordName)
	if err == unix.EEXIST && readLink(f.FD, recordName) == "" { // Damaged. The next run makes it again.
		return f.remove(context.Background(), recordName)
	} else if err == unix.EEXIST || err == unix.ENAMETOOLONG {
		return nil
	}
	// Where workspaces come, others have gone.
	state.Dir(path.Dir(path.Dir(f.path))).RequestUpkeep()
	return f.failed(recordName, err)
}

// abandoned reports whether the store in dir, last used so long ago, has lost its workspace.
func abandoned(dir string, unused time.Duration) bool {
	fields := strings.SplitN(readLink(unix.AT_FDCWD, dir+"/"+recordName), " ", 3)
	if len(fields) < 3 {
		return unused > missingLimit
	}
	workspace, err := hostfs.Lstat(fields[2])
	if err == nil && workspace.Exists && identity(workspace) == fields[0] {
		return false
	}
	parent, parentErr := hostfs.Lstat(path.Dir(fields[2]))
	covered := workspace.Exists && workspace.ID.Device != parent.ID.Device
	deleted := err == nil && parentErr == nil && parent.Exists && identity(parent) == fields[1] && !covered
	return deleted || unused > missingLimit
}

// Upkeep removes, now and then, the stores and tool caches that are no longer
// needed. Call it after every run, with layers or without.
func Upkeep(dir state.Dir) { dir.Upkeep(abandoned) }
