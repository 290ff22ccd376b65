//go:build linux

package guard

import (
	"encoding/binary"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// watcher has inotify watch the folders that lead to guards.
type watcher struct {
	file    *os.File // nil until the first guard, or if the user's instances are used up
	fd      int
	mask    uint32 // the events to report, besides new entries
	byPath  map[string]*folder
	byWatch map[int][]*folder
}

type folder struct {
	path    string
	watch   int                 // zero if it has none
	failed  bool                // it exists, and has none
	entries map[string][]*guard // the guards at or below each name
}

// event says that an entry has come to a watched folder, or has been renamed away.
type event struct {
	path         string
	guards       []*guard // at or below path
	mask, cookie uint32
}

// add watches g's path, and each folder between it and g's root.
func (w *watcher) add(g *guard) {
	if w.byPath == nil {
		w.byPath, w.byWatch = map[string]*folder{}, map[int][]*folder{}
		if fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
			w.file, w.fd = os.NewFile(uintptr(fd), "inotify"), fd
		}
	}
	for _, name := range append(g.folders(), g.path) {
		dir := w.byPath[path.Dir(name)]
		if dir == nil {
			dir = &folder{path: path.Dir(name), entries: map[string][]*guard{}}
			w.byPath[dir.path] = dir
			w.watch(dir)
		}
		dir.entries[path.Base(name)] = append(dir.entries[path.Base(name)], g)
		g.unwatched = g.unwatched || dir.failed
	}
}

// renew moves the watches to the folders that now lead to g. It starts at the
// top, so that a folder which is still absent raises an event when it comes.
func (w *watcher) renew(g *guard) {
	root := w.byPath[g.root.Source]
	g.unwatched = root == nil || root.failed
	for _, name := range slices.Backward(g.folders()) {
		if dir := w.byPath[name]; dir != nil {
			w.watch(dir)
			g.unwatched = g.unwatched || dir.failed
		}
	}
}

func (w *watcher) watch(dir *folder) {
	if w.file == nil {
		dir.failed = true
		return
	}
	watch, err := unix.InotifyAddWatch(w.fd, dir.path, w.mask|unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	dir.failed = err != nil && err != unix.ENOENT && err != unix.ENOTDIR
	if watch = max(watch, 0); watch == dir.watch {
		return
	}
	if old := dir.watch; old != 0 {
		if w.byWatch[old] = slices.DeleteFunc(w.byWatch[old], func(other *folder) bool { return other == dir }); len(w.byWatch[old]) == 0 {
			delete(w.byWatch, old)
			_, _ = unix.InotifyRmWatch(w.fd, uint32(old)) // It may have gone with its folder.
		}
	}
	if dir.watch = watch; watch != 0 {
		w.byWatch[watch] = append(w.byWatch[watch], dir)
	}
}

// descriptors returns the inotify descriptor, if there is one.
func (w *watcher) descriptors() []int {
	if w.file == nil {
		return nil
	}
	return []int{w.fd}
}

// awaitEvents returns true once an inotify file has events to read, and false once it is closed.
func awaitEvents(file *os.File) bool {
	raw, err := file.SyscallConn()
	return err == nil && raw.Read(func(fd uintptr) bool {
		unread, err := unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
		return err != nil || unread > 0
	}) == nil
}

// read passes on the events that are waiting, and reports whether those were all that happened.
func (w *watcher) read(handle func(event)) (complete bool) {
	if w.file == nil {
		return true
	}
	var buf [4096]byte
	complete = true
	for range 1024 { // The bound is for a command that creates files as fast as they are read.
		n, err := unix.Read(w.fd, buf[:])
		if err != nil {
			return complete && err == unix.EAGAIN
		}
		for rest := buf[:n]; len(rest) > 0; {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(rest[4*i:]) }
			watch, mask, cookie, end := int(int32(field(0))), field(1), field(2), unix.SizeofInotifyEvent+field(3)
			if name := unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end]); name != "" {
				for _, dir := range w.byWatch[watch] {
					handle(event{path.Join(dir.path, name), dir.entries[name], mask, cookie})
				}
			}
			complete, rest = complete && mask&unix.IN_Q_OVERFLOW == 0, rest[end:]
		}
	}
	return false
}

// close does not wait for the kernel to tear the watches down, which takes
// milliseconds. It leaves the descriptor in a socket that refers only to itself,
// and since Linux 6.8 a kernel thread collects those.
func (w *watcher) close() {
	if w.file == nil {
		return
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		_ = unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(w.fd, pair[1]), nil, 0) // If it fails, the close below waits.
		defer control.CloseFDs(pair[1], pair[0])
	}
	_ = w.file.Close() // It was only read.
	w.file = nil
}
