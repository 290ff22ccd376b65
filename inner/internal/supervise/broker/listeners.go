//go:build linux

package broker

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/mountinfo"
)

// listeners knows the Unix sockets on which the sandbox listens.
//
// Holding them open would keep them listening after their owners close them.
// So it keeps their identities, and asks the kernel each time whether one is
// still alive: a dead socket's name or inode may be the host's by now.
type listeners struct {
	mu      sync.Mutex
	diag    diag
	known   map[socketID]binding
	pruneAt int
}

func (l *listeners) add(socket int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	id, err := identify(socket)
	if err != nil {
		return err
	}
	bound, alive := l.diag.lookup(id)
	if !alive { // It came from another network namespace, so it is not the sandbox's own.
		return nil
	}
	if len(l.known) >= l.pruneAt {
		maps.DeleteFunc(l.known, func(id socketID, _ binding) bool {
			_, alive := l.diag.lookup(id)
			return !alive
		})
		l.pruneAt = 2*len(l.known) + 64
	}
	l.known[id] = bound
	return nil
}

func (l *listeners) anyListening(matches func(binding) bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, bound := range l.known {
		if !matches(bound) {
			continue
		}
		// An accepted socket shows its listener's name, long after that is free again.
		if now, alive := l.diag.lookup(id); !alive {
			delete(l.known, id)
		} else if now.listening {
			return true
		}
	}
	return false
}

// haveName reports whether one of them has the abstract name.
// Each kind of socket has names of its own, so the host may hold it for another.
func (l *listeners) haveName(name string, kind int) bool {
	return l.anyListening(func(bound binding) bool { return bound.name == name && bound.kind == kind })
}

// haveFile reports whether one of them is bound to the open file.
func (l *listeners) haveFile(file int, st *unix.Stat_t) bool {
	return l.anyListening(func(bound binding) bool { return bound.at(file, st) })
}

// aboutToListen reports whether the file's socket is between bind and listen,
// or has just got there. It only ever picks an errno.
func (l *listeners) aboutToListen(file int, st *unix.Stat_t) bool {
	l.mu.Lock()
	idle := l.diag.idle()
	l.mu.Unlock()
	return slices.ContainsFunc(idle, func(bound binding) bool { return bound.at(file, st) }) || l.haveFile(file, st)
}

// at reports whether b is a binding to the open file.
func (b binding) at(file int, st *unix.Stat_t) bool {
	if b.device == 0 || b.inode != uint32(st.Ino) || st.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return false
	}
	const minorBits = 20 // The kernel's own encoding.
	major, minor := b.device>>minorBits, b.device&(1<<minorBits-1)
	// On btrfs and overlayfs, stat shows another device than the superblock's.
	return st.Dev == unix.Mkdev(major, minor) || superblock(file) == fmt.Sprintf("%d:%d", major, minor)
}

func superblock(file int) string {
	info, _ := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(file))
	id := process.Status(info).Field("mnt_id")
	table, _ := mountinfo.Read() // Without an answer the socket is refused.
	for _, mount := range table {
		if mount.ID == id {
			return mount.Device
		}
	}
	return ""
}
