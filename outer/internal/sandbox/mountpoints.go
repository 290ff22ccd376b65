//go:build linux

package sandbox

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
)

// fileMountPoints are the host's files in writable folders that get a mount.
// If the host removes one during the start, bubblewrap creates an empty file in
// its place. Unlike for a folder, no way of naming it prevents that.
type fileMountPoints struct {
	before []hostfs.Entry
	mode   uint32 // of a file that bubblewrap creates
}

func noteFileMountPoints(p *plan.Plan, before050 bool) (fileMountPoints, error) {
	points := fileMountPoints{mode: 0o444}
	if before050 {
		points.mode = 0o666
	}
	for _, m := range p.Mounts {
		if point, onHost := m.HostMountPoint(); onHost && !m.IsDir && m.Parent.Access == plan.Write {
			entry, err := hostfs.Lstat(point)
			if err != nil {
				return points, hostfs.Unreadable(point, err)
			}
			points.before = append(points.before, entry)
		}
	}
	return points, nil
}

// removeCreated removes the files that bubblewrap has created: new, empty, and with its mode.
func (p fileMountPoints) removeCreated() {
	for _, before := range p.before {
		now, err := hostfs.Lstat(before.Path)
		if err != nil || !now.Mine() || now.Mode != unix.S_IFREG|p.mode || now.ID == before.ID && now.Mode == before.Mode {
			continue
		}
		dir, err := hostfs.Open(path.Dir(before.Path), unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			continue
		}
		var st unix.Stat_t
		if name := path.Base(before.Path); unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Ino == now.ID.Inode && st.Size == 0 {
			_ = unix.Unlinkat(dir, name, 0) // Another run may have been quicker.
		}
		hostfs.Close(dir)
	}
}
