//go:build linux

package leader

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
)

// pollInterval is how often a command in the background is checked with stopInGroup.
const pollInterval = 200 * time.Millisecond

// Fields of /proc/PID/stat, numbered as in proc(5).
const (
	stateField   = 3
	blockedField = 32
	ignoredField = 33
	caughtField  = 34
)

// stopInGroup returns TTIN if a process of the command's group is stopped, while
// the command itself would not have stopped with it. A wrapper such as
// timeout(1) ignores the signal, so only its child shows that input is wanted.
func (c command) stopInGroup() unix.Signal {
	const terminalSignals = 1<<(unix.SIGTTIN-1) | 1<<(unix.SIGTTOU-1)
	if own := statOf(int(c)); (own.mask(blockedField)|own.mask(ignoredField)|own.mask(caughtField))&terminalSignals != terminalSignals {
		return 0
	}
	group := c.group()
	for _, pid := range process.List() {
		if its, _ := unix.Getpgid(pid); pid != int(c) && its == group && statOf(pid).field(stateField) == "T" {
			return unix.SIGTTIN
		}
	}
	return 0
}

// stat holds the fields that reportChanges a process's name.
type stat []string

func statOf(pid int) stat {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // One that is gone has no fields.
	return strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
}

func (s stat) field(number int) string {
	if number-stateField < len(s) {
		return s[number-stateField]
	}
	return ""
}

func (s stat) mask(number int) uint64 {
	mask, _ := strconv.ParseUint(s.field(number), 10, 64)
	return mask
}
