//go:build linux

package pid1

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
)

// outputTimeout bounds the wait for processes that a command leaves holding its output.
const outputTimeout = 500 * time.Millisecond

// fileID identifies an open file.
type fileID struct{ device, inode uint64 }

// addOutput remembers a descriptor on which the command's output leaves the sandbox.
func (j *job) addOutput(fd int) {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && st.Rdev != unix.Mkdev(1, 3) { // Not /dev/null.
		j.outputs = append(j.outputs, fileID{st.Dev, st.Ino})
	}
}

// awaitOutput lets a filter such as the tee of `exec > >(tee log)` finish.
// A shell does not wait for one, and it still has the last lines to write.
func (j *job) awaitOutput() {
	for deadline := time.Now().Add(outputTimeout); len(j.outputs) > 0 && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if !j.processes.signal(0) || !j.outputHeld() {
			return
		}
	}
}

// outputHeld reports whether a descendant may still write to the command's output.
func (j *job) outputHeld() bool {
	pids := process.List()
	// Under --no-proc the list is empty, and any might.
	return len(pids) == 0 || slices.ContainsFunc(pids, func(pid int) bool {
		return pid > 1 && pid != j.leaderPID && (j.tag == noTag || tagOf(pid) == j.tag) && j.outputHeldBy(pid)
	})
}

func (j *job) outputHeldBy(pid int) bool {
	descriptors := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, err := os.ReadDir(descriptors)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		var st unix.Stat_t
		return unix.Stat(descriptors+entry.Name(), &st) == nil && slices.Contains(j.outputs, fileID{st.Dev, st.Ino})
	})
}
