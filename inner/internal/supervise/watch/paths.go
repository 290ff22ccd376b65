//go:build linux

package watch

import (
	"errors"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/airlock/airlock/shared/control"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/shared/symlink"
)

// callerPath is the path by which PID 1 reaches name. base is the link in the
// caller's folder under /proc that a relative name starts from.
func callerPath(call *notify.Call, base, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return call.Proc(base + "/" + name)
}

// mayBeHidden is the quick test for reads, which are most of what is watched.
func mayBeHidden(name string) bool {
	if err := unix.Access(name, unix.R_OK); err != unix.ENOENT {
		return err == unix.EACCES
	}
	// What is missing may exist on the host only if its folder is not the
	// host's own, but a fresh tmpfs or a mask that cannot be listed.
	var fs unix.Statfs_t
	for found := false; !found; found = unix.Statfs(name, &fs) == nil {
		if _, err := unix.Readlink(name, make([]byte, 1)); err == nil || name == "/" {
			return true // Only resolving a dangling link shows where it leads.
		}
		// Not path.Dir, which would cancel a ".." against a link.
		name = name[:max(strings.LastIndexByte(name, '/'), 1)]
	}
	return fs.Type == unix.TMPFS_MAGIC || unix.Access(name, unix.R_OK) != nil
}

// cannotRemove reports whether a removal of name would fail under any policy.
func cannotRemove(name string, asFolder bool) bool {
	var st unix.Stat_t
	if unix.Lstat(name, &st) != nil {
		return false
	}
	if isFolder := st.Mode&unix.S_IFMT == unix.S_IFDIR; !isFolder || !asFolder {
		return isFolder != asFolder
	}
	folder, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer func() { _ = folder.Close() }()
	entries, _ := folder.Readdirnames(1)
	return len(entries) > 0
}

func absent(name string) bool { return unix.Lstat(name, new(unix.Stat_t)) == unix.ENOENT }

// resolve returns name without symlinks, as far as it exists inside. It gives
// up on /proc, where PID 1 would see itself and not the caller.
func resolve(call *notify.Call, base, name string, followLast bool) (string, bool) {
	start := "/"
	if !path.IsAbs(name) {
		var err error
		if start, err = os.Readlink(call.Proc(base)); err != nil || !path.IsAbs(start) {
			return "", false
		}
	}
	walked, err := symlink.Walk(strings.TrimRight(start+"/"+name, "/"), followLast, func(dir, name string) (string, error) {
		next := path.Join(dir, name)
		if next == "/proc" {
			return "", errors.ErrUnsupported
		}
		if strings.HasPrefix(start+"/", next+"/") { // The kernel has resolved start already.
			return "", nil
		}
		target, _ := os.Readlink(next) // What cannot be read stays as it was written.
		return target, nil
	})
	return walked.Path(), err == nil
}

// tmpEntries tracks the entries at the top of /tmp. A file that is missing from
// an entry which a command made is no denial, even if the host has such a file.
type tmpEntries struct {
	mu       sync.Mutex
	made     map[string]bool
	recorded map[string]bool // an attempt within it was recorded
}

// maxTmpEntries bounds each of the two sets. Forgetting one costs a wrong line at most.
const maxTmpEntries = 1 << 16

// worthRecording reports whether to record an attempt. Creating an entry is
// recorded too if it cancels attempts that were recorded within it.
func (t *tmpEntries) worthRecording(op control.Op, target string, mayBeDenied bool) bool {
	rest, inTmp := strings.CutPrefix(target, "/tmp/")
	if !inTmp {
		return mayBeDenied
	}
	name, _, _ := strings.Cut(rest, "/")
	creates := op == control.OpCreate || op == control.OpWrite || op == control.OpReplace

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.made == nil || len(t.made) >= maxTmpEntries || len(t.recorded) >= maxTmpEntries {
		t.made, t.recorded = map[string]bool{}, map[string]bool{}
	}
	switch {
	case t.made[name]:
		return false
	case creates && path.Dir(target) == "/tmp" && absent(target):
		t.made[name] = true
		return t.recorded[name]
	case mayBeDenied:
		t.recorded[name] = true
	}
	return mayBeDenied
}
