//go:build linux

package broker

import (
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/notify"
	"github.com/airlock/airlock/inner/internal/process"
)

const (
	// lookEvery is how often a slow connect looks whether its caller still wants it.
	lookEvery = 20 * time.Millisecond
	// restart is ERESTARTSYS, which the kernel turns into a restart or EINTR, as
	// the signal's handler asks. It may be returned only with a signal pending.
	restart = unix.Errno(512)
)

// connect blocks as the caller's own call would: until it is done, or until
// the caller gets a signal or dies.
func connect(call *notify.Call, socket int, address notify.Address) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	w := &vigil{call: call, thread: unix.Gettid()}
	w.mu.Lock()
	w.timer = time.AfterFunc(lookEvery, w.look)
	w.mu.Unlock()
	defer w.end()
	for {
		if err := rawConnect(socket, address); err != unix.EINTR {
			return err
		}
		if why := w.interruption(); why != 0 {
			return why
		}
	}
}

func rawConnect(socket int, address notify.Address) error {
	if _, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(socket), uintptr(unsafe.Pointer(unsafe.SliceData(address))), uintptr(len(address))); errno != 0 {
		return errno
	}
	return nil
}

// vigil interrupts a blocked connect when the caller's own would have been.
type vigil struct {
	call   *notify.Call
	thread int

	mu     sync.Mutex
	timer  *time.Timer // nil once the connect is over
	shared uint64      // the process-wide signals pending at the last look
	why    unix.Errno
}

func (v *vigil) look() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.timer == nil {
		return
	}
	if v.why = v.verdict(); v.why != 0 {
		_ = unix.Tgkill(unix.Getpid(), v.thread, process.Nudge) // Tried again at the next look.
	}
	v.timer.Reset(lookEvery)
}

func (v *vigil) verdict() unix.Errno {
	status := v.call.Status()
	if err := v.call.Validate(); err != nil {
		return errnoOf(err)
	}
	blocked := status.Number("SigBlk", 16)
	own, shared := status.Number("SigPnd", 16)&^blocked, status.Number("ShdPnd", 16)&^blocked
	lingering := shared & v.shared
	v.shared = shared
	switch {
	case own != 0, shared != 0 && status.Number("Threads", 10) == 1:
		return restart
	case lingering != 0 && status.Number("Tgid", 10) == uint64(v.call.Thread()):
		return unix.EINTR // The kernel prefers the first thread, but may have picked another.
	default:
		return 0
	}
}

func (v *vigil) interruption() unix.Errno {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.why
}

func (v *vigil) end() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.timer.Stop()
	v.timer = nil
}
