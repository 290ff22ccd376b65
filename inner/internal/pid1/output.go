//go:build linux

package pid1

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// outputLimit bounds the wait for processes that a command leaves holding its output.
const outputLimit = 500 * time.Millisecond

// fileID identifies an open file.
type fileID struct{ device, inode uint64 }

// noteOutput remembers a descriptor on which the command's output leaves the sandbox.
func (j *job) noteOutput(fd int) {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && st.Rdev != unix.Mkdev(1, 3) { // Not /dev/null.
		j.outputs = append(j.outputs, fileID{st.Dev, st.Ino})
	}
}

// awaitOutput lets a filter such as the tee of `exec > >(tee log)` finish.
// A shell does not wait for one, and it still has the last lines to write.
func (j *job) awaitOutput() {
	for deadline := time.Now().Add(outputLimit); len(j.outputs) > 0 && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if !j.family.signal(0) || !j.outputHeld() {
			return
		}
	}
}

// outputHeld reports whether a descendant may still write to the command's output.
func (j *job) outputHeld() bool {
	entries, err := os.ReadDir("/proc")
	if err != nil || len(entries) == 0 { // Under --no-proc there is no telling.
		return true
	}
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		pid, _ := strconv.Atoi(entry.Name())
		return pid > 1 && pid != j.leaderPID && (j.tag == noTag || tagOf(pid) == j.tag) && j.heldBy("/proc/"+entry.Name()+"/fd/")
	})
}

func (j *job) heldBy(descriptors string) bool {
	entries, err := os.ReadDir(descriptors)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		var st unix.Stat_t
		return unix.Stat(descriptors+entry.Name(), &st) == nil && slices.Contains(j.outputs, fileID{st.Dev, st.Ino})
	})
}
