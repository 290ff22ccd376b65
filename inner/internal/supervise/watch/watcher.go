//go:build linux

package watch

import (
	"encoding/binary"
	"net/netip"
	"path"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/shared/control"
)

// Watcher sorts calls into those that will work and those that may not.
type Watcher struct {
	calls  map[string][]operand
	record func(thread int, op control.Op, target string)

	tmp tmpEntries

	mu      sync.Mutex
	mounted map[string]bool
	bound   map[string]bool // the Unix addresses and ports that were bound inside
}

// New returns a Watcher that passes each attempt that may be denied to record.
// The name of a folder that is to be made ends in a slash.
func New(setup *control.Setup, record func(thread int, op control.Op, target string)) *Watcher {
	w := &Watcher{calls: fileCalls(), mounted: map[string]bool{}, bound: map[string]bool{}, record: record}
	for _, bind := range setup.Binds {
		w.mounted[bind.Dest] = true
	}
	w.AddMounts(control.Widen{Mounts: setup.Covers, Anchors: setup.Anchors})
	return w
}

// AddMounts notes those of a grant.
func (w *Watcher) AddMounts(grant control.Widen) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, mount := range grant.Mounts {
		w.mounted[mount.Dest] = true
	}
	for _, anchor := range grant.Anchors {
		w.mounted[anchor] = true
	}
}

// Observe looks at a call before it is carried out. It does not answer it.
func (w *Watcher) Observe(call *notify.Call) {
	switch name := call.Name(); name {
	case "socket":
		w.record(call.Thread(), control.OpUnixSocket, "")
	case "bind":
		w.observeBind(call)
	case "connect":
		w.observeConnect(call)
	default:
		operands := w.calls[name]
		for i, operand := range operands {
			reached := w.observeFile(call, name, operand)
			if i+1 < len(operands) && absent(reached) {
				break // Without a source, the destination does not matter.
			}
		}
	}
}

// observeFile returns a path by which PID 1 reaches the operand, if it has one.
func (w *Watcher) observeFile(call *notify.Call, callName string, o operand) string {
	if o.flags != none {
		flags := call.Args[o.flags]
		if how := make([]byte, 8); callName == "openat2" && call.Read(flags, how) == nil {
			flags = binary.NativeEndian.Uint64(how)
		}
		if flags&unix.O_PATH != 0 {
			return ""
		}
		o.op = openOp(flags)
		o.follow = flags&unix.O_NOFOLLOW == 0 && o.op != control.OpCreate
	}
	if o.atFlags != none && call.Args[o.atFlags]&unix.AT_SYMLINK_NOFOLLOW != 0 {
		o.follow = false
	}
	name, err := call.ReadPath(call.Args[o.path])
	if err != nil || name == "" {
		return ""
	}
	base := "cwd"
	if o.dir != none && call.Int(o.dir) != unix.AT_FDCWD {
		base = "fd/" + strconv.Itoa(call.Int(o.dir))
	}
	reachable := callerPath(call, base, name)
	if o.op == control.OpRead && !mayBeHidden(reachable) {
		return reachable
	}
	if target, ok := resolve(call, base, name, o.follow); ok && w.tmp.worthRecording(o.op, target, w.mayBeDenied(o.op, target)) && !failsAnyway(call, callName, target) {
		if callName == "mkdir" || callName == "mkdirat" {
			target += "/"
		}
		w.record(call.Thread(), o.op, target)
	}
	return reachable
}

func (w *Watcher) mayBeDenied(op control.Op, target string) bool {
	// A file that is missing here may exist on the host, as in /tmp.
	return op == control.OpRead || !w.surelyWritable(target) || op == control.OpModify && absent(target) && mayBeHidden(target)
}

// failsAnyway spots a removal that would fail on the host too. The outer stage
// cannot, since it is not told which call was made.
func failsAnyway(call *notify.Call, callName, target string) bool {
	switch callName {
	case "rmdir", "unlink":
		return cannotRemove(target, callName == "rmdir")
	case "unlinkat":
		return cannotRemove(target, call.Args[2]&unix.AT_REMOVEDIR != 0)
	default:
		return false
	}
}

func openOp(flags uint64) control.Op {
	switch {
	case flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL:
		return control.OpCreate
	case flags&unix.O_CREAT != 0:
		return control.OpWrite
	case flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0:
		return control.OpModify
	default:
		return control.OpRead
	}
}

// surelyWritable checks the folder only, since nothing but a mount can make a
// path in a writable folder read-only.
func (w *Watcher) surelyWritable(target string) bool {
	w.mu.Lock()
	mounted := w.mounted[target]
	w.mu.Unlock()
	return !mounted && unix.Access(path.Dir(target), unix.W_OK) == nil
}

func (w *Watcher) observeBind(call *notify.Call) {
	address, _ := call.ReadAddress()
	name, op, ok := unixTarget(call, address)
	if inet, isInet := address.Inet(); isInet {
		name = portName(inet)
	} else if !ok {
		return
	} else if op == control.OpConnectPath && !w.surelyWritable(name) {
		w.record(call.Thread(), control.OpCreate, name)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.bound) >= 1<<16 {
		clear(w.bound)
	}
	w.bound[name] = true
}

func (w *Watcher) observeConnect(call *notify.Call) {
	address, _ := call.ReadAddress()
	if inet, ok := address.Inet(); ok {
		if !inet.Addr().IsLoopback() || !w.boundInside(portName(inet)) {
			w.record(call.Thread(), control.OpConnectInet, inet.String())
		}
	} else if name, op, ok := unixTarget(call, address); ok && !w.boundInside(name) {
		w.record(call.Thread(), op, name)
	}
}

func (w *Watcher) boundInside(name string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.bound[name]
}

func portName(address netip.AddrPort) string { return strconv.Itoa(int(address.Port())) }

func unixTarget(call *notify.Call, address notify.Address) (string, control.Op, bool) {
	name, abstract, ok := address.Unix()
	if !ok || abstract {
		return name, control.OpConnectAbstract, ok
	}
	name, ok = resolve(call, "cwd", name, true)
	return name, control.OpConnectPath, ok
}
