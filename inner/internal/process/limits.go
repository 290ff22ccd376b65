//go:build linux

package process

import (
	"cmp"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// Limits are for a new process and its descendants, and do not bind the one that starts it.
type Limits struct {
	Cgroup int // a cgroup.procs file, or zero
	Tasks  int // how many the user namespace may have beside the caller's threads, or zero
}

// Start is [Start] under the limits. The process is traced until they are in
// force, and so stops before the program's first instruction. clone3 could put it in
// a cgroup at once, but the filter refuses that. The calling thread must be locked.
func (l Limits) Start(cmd *control.Spawn, fds []int, sys *syscall.SysProcAttr) (int, error) {
	if l == (Limits{}) {
		return Start(cmd, fds, sys)
	}
	sys = cmp.Or(sys, new(syscall.SysProcAttr))
	sys.Ptrace = true
	// A signal before the exec would stop the traced child, for which this thread is waiting.
	allButTrap, mask := unix.Sigset_t{Val: [16]uint64{^uint64(1 << (unix.SIGTRAP - 1))}}, unix.Sigset_t{}
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &allButTrap, &mask); err != nil {
		return 0, os.NewSyscallError("sigprocmask", err)
	}
	pid, err := Start(cmd, fds, sys)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &mask, nil) // The same call has just worked.
	if err != nil {
		return 0, err
	}
	if err = l.apply(pid); err == nil {
		err = release(pid, &mask)
	}
	if err != nil {
		_ = unix.Kill(pid, unix.SIGKILL)
		return 0, fault.New(fault.SetupFailed, "cannot put %s under the limits: %v", cmd.Argv[0], err)
	}
	return pid, nil
}

// release gives a traced child its signal mask, and lets it run.
func release(pid int, mask *unix.Sigset_t) error {
	for !hasEnded(pid) {
		switch _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETSIGMASK, uintptr(pid), unsafe.Sizeof(mask.Val[0]), uintptr(unsafe.Pointer(mask)), 0, 0); errno {
		case 0:
			_ = unix.PtraceDetach(pid) // It fails only for a child that has been killed since.
			return nil
		case unix.ESRCH: // It has not stopped yet. Waiting for that would race with PID 1's reaper.
			time.Sleep(100 * time.Microsecond)
		default:
			return os.NewSyscallError("ptrace", errno)
		}
	}
	return nil
}

func (l Limits) apply(pid int) error {
	if l.Cgroup != 0 {
		if _, err := unix.Write(l.Cgroup, []byte(strconv.Itoa(pid))); err != nil {
			return os.NewSyscallError("write cgroup.procs", err)
		}
	}
	if l.Tasks == 0 {
		return nil
	}
	var own unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &own); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	tasks := uint64(l.Tasks + Threads())
	return os.NewSyscallError("prlimit", unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: min(tasks, own.Cur), Max: min(tasks, own.Max)}, nil))
}

// hasEnded reports whether a child is dead, and does not reap it.
func hasEnded(pid int) bool {
	const exited, dumped = 1, 3 // CLD_KILLED lies between them.
	var info unix.Siginfo
	err := unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return err == unix.ECHILD || info.Code >= exited && info.Code <= dumped
}

// MakeSpareThreads has the runtime make now the threads that serving a command takes.
// RLIMIT_NPROC counts them too, so later ones come out of the command's share.
func MakeSpareThreads() {
	const spare = 8
	var locked sync.WaitGroup
	locked.Add(spare)
	for range spare {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		}()
	}
	locked.Wait()
}

// Threads counts this process's threads. It needs no /proc.
func Threads() int {
	n, _ := runtime.ThreadCreateProfile(nil)
	return n
}

// CountTasks counts the sandbox's processes and threads, less those of one process.
func CountTasks(except int) (n int) {
	for _, pid := range List() {
		var st unix.Stat_t
		if pid != except && unix.Stat("/proc/"+strconv.Itoa(pid)+"/task", &st) == nil {
			n += int(st.Nlink) - 2
		}
	}
	return n
}
