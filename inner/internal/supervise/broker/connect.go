//go:build linux

package broker

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/inner/internal/supervise/notify"
)

const (
	// InterruptSignal interrupts a thread that is blocked in connect. PID 1 must
	// catch it without SA_RESTART. The Go runtime's handler does nothing.
	InterruptSignal = unix.Signal(40)
	// pollInterval is how often a slow connect checks whether its caller still wants it.
	pollInterval = 20 * time.Millisecond
	// restart is ERESTARTSYS, which the kernel turns into a restart or EINTR, as
	// the signal's handler asks. It may be returned only with a signal pending.
	restart = unix.Errno(512)
)

// connect blocks as the caller's own call would: until it is done, or until
// the caller gets a signal or dies.
func connect(call *notify.Call, socket int, address notify.Address) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	in := &interrupter{call: call, thread: unix.Gettid(), stop: make(chan struct{})}
	slow := time.AfterFunc(pollInterval, in.poll)
	defer func() {
		if !slow.Stop() {
			in.stop <- struct{}{} // It waits, so that no signal is sent once the thread does other work.
		}
	}()
	for {
		if err := rawConnect(socket, address); err != unix.EINTR {
			return err
		}
		if why := in.why.Load(); why != 0 {
			return unix.Errno(why)
		}
	}
}

func rawConnect(socket int, address notify.Address) error {
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(address))), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

// interrupter ends a blocked connect when a signal would have ended the caller's own.
type interrupter struct {
	call   *notify.Call
	thread int
	stop   chan struct{}
	shared uint64         // the process-wide signals pending at the last poll
	why    atomic.Uintptr // the last result of pendingErrno
}

func (in *interrupter) poll() {
	for {
		why := in.pendingErrno()
		in.why.Store(uintptr(why))
		if why != 0 {
			_ = unix.Tgkill(unix.Getpid(), in.thread, InterruptSignal) // Tried again at the next poll.
		}
		select {
		case <-in.stop:
			return
		case <-time.After(pollInterval):
		}
	}
}

// pendingErrno is the error with which the connect should end now, or zero.
func (in *interrupter) pendingErrno() unix.Errno {
	status := process.StatusOf(in.call.Thread())
	if err := in.call.Validate(); err != nil {
		return errnoOf(err)
	}
	blocked := status.Number("SigBlk", 16)
	own, shared := status.Number("SigPnd", 16)&^blocked, status.Number("ShdPnd", 16)&^blocked
	stillPending := shared & in.shared
	in.shared = shared
	switch {
	case own != 0, shared != 0 && status.Number("Threads", 10) == 1:
		return restart
	case stillPending != 0 && status.Number("Tgid", 10) == uint64(in.call.Thread()):
		return unix.EINTR // The kernel prefers the first thread, but may have picked another.
	default:
		return 0
	}
}
