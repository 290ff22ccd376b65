//go:build linux

package pid1

import (
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
)

// cpuTime is how long all the threads of a process have run.
type cpuTime struct {
	pid  int
	used unix.Timespec
}

// usage lists that for the commands' processes. It returns nil if there is no /proc.
func (s *Server) usage() (times []cpuTime) {
	for _, pid := range process.List() {
		t := cpuTime{pid: pid}
		// The Go runtime wakes these two now and then.
		if pid != 1 && pid != int(s.leader.Load()) && unix.ClockGettime(cpuClock(pid), &t.used) != nil {
			return nil
		}
		times = append(times, t)
	}
	return times
}

// cpuClock is clock_getcpuclockid(3).
func cpuClock(pid int) int32 { return ^int32(pid)<<3 | 2 }
