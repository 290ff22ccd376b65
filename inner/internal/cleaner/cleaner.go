//go:build linux

// Package cleaner removes a sandbox's cgroup where no service manager does.
// It is a process of its own, outside the sandbox, so that it outlives an airlock that is killed.
package cleaner

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// patience is for the processes that are still dying.
const patience = 30 * time.Second

// Run waits for the end of its standard input, and removes the folders in order.
func Run(folders []string) {
	_, _ = io.Copy(io.Discard, os.Stdin)
	deadline := time.Now().Add(patience)
	for _, folder := range folders {
		for unix.Rmdir(folder) == unix.EBUSY && time.Now().Before(deadline) {
			time.Sleep(10 * time.Millisecond)
		}
	}
}
