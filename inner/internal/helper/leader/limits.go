//go:build linux

package leader

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/handoff"
)

// start starts the command under the limits that args name.
func start(args []string, cmd *control.Spawn, fds []int, sys *syscall.SysProcAttr) (pid int, err error) {
	var limits process.Limits
	for _, arg := range args {
		if arg == handoff.LeaderCgroup {
			limits.Cgroup = handoff.LeaderCgroupFD
			unix.CloseOnExec(limits.Cgroup)
			defer control.CloseFDs(limits.Cgroup)
		} else if limits.Tasks, err = strconv.Atoi(strings.TrimPrefix(arg, handoff.LeaderTasks)); err != nil {
			return 0, fmt.Errorf("a session leader takes no argument %q", arg)
		}
	}
	if limits.Tasks > 0 {
		process.MakeSpareThreads()
	}
	if len(args) > 0 {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	return limits.Start(cmd, fds, sys)
}
