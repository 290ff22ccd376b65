//go:build linux

package mounter

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// server carries out orders on one thread. That is in a mount namespace of its
// own until Enter, and in the sandbox's afterwards.
type server struct {
	scratch int // a tmpfs in its own namespace
	layers  []*layer
	draft   []int // its overlays
	private int   // control.MounterFolder
	devices int   // the host's /dev

	views, viewCount int // its viewEntry, and the entries in that

	ownNamespace, sandbox int // the two mount namespaces
	staged                *staging
	covered               []covered
}

// serveOrders returns when the outer stage hangs up.
func serveOrders(draft []int) {
	runtime.LockOSThread() // For good: a mount namespace belongs to a thread.
	outer, err := control.New(handoff.OrdersFD)
	if err != nil {
		return
	}
	defer outer.Close()
	s := &server{scratch: -1, private: -1, draft: draft}
	for err == nil {
		var order control.Packet
		if order, err = outer.Receive(); err != nil {
			return
		}
		var answer answer
		if failure := s.obey(order, &answer); failure != nil {
			err = outer.Fail(failure)
		} else if order.Kind == control.KindHello {
			err = outer.Send(&answer.Mounted, s.scratch)
		} else {
			err = outer.Send(&answer.Mounted, answer.given...)
		}
		control.CloseFDs(append(order.FDs, answer.given...)...)
	}
}

// answer comes with the descriptors that the mounter gives away.
type answer struct {
	control.Mounted
	given []int
}

func (s *server) obey(order control.Packet, answer *answer) error {
	var (
		hello   control.Hello
		stack   control.Stack
		enter   control.Enter
		protect control.Protect
		refresh control.Refresh
		stage   control.Stage
		commit  control.Commit
		sizes   control.Resize
	)
	greeted, entered := s.scratch >= 0, s.private >= 0
	switch {
	case !greeted && order.Decode(&hello) == nil:
		return s.greet(hello)
	case greeted && !entered && order.Decode(&stack) == nil:
		return s.stack(stack, &answer.Device)
	case greeted && !entered && order.Decode(&enter) == nil && len(order.FDs) == 1:
		return s.enter(order.FDs[0], enter.MaskFolder)
	case entered && order.Kind == control.KindOpenGate:
		return s.openGate(answer)
	case entered && order.Decode(&sizes) == nil:
		return resize(sizes)
	case entered && order.Decode(&protect) == nil:
		return s.protect(protect)
	case entered && s.staged == nil && order.Decode(&stage) == nil:
		return s.stage(stage)
	case s.staged != nil && order.Decode(&commit) == nil:
		return s.commit(commit)
	case entered && order.Decode(&refresh) == nil:
		if refresh.Draft {
			return refreshDraft(s.draft)
		}
		return s.refresh(refresh.Remount, &answer.Busy)
	default:
		return errors.New("the mounter was given an order out of turn")
	}
}

// greet leaves the namespace that bubblewrap copies, so that nothing mounted here shows inside.
func (s *server) greet(hello control.Hello) error {
	if err := hello.Check(); err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	var err error
	if s.ownNamespace, err = unix.Open("/proc/thread-self/ns/mnt", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return os.NewSyscallError("open", err)
	}
	if s.devices, err = open(unix.AT_FDCWD, "/dev"); err != nil {
		return err
	}
	scratch, err := newMount("tmpfs", "mode=0700")
	if err == nil { // Only an attached mount can be a layer. Every host has a /dev.
		err = attach(scratch, unix.AT_FDCWD, "/dev")
	}
	if err == nil {
		s.scratch = scratch
	}
	return err
}

// changed marks a failure that the host has caused by changing a path.
func changed(dest string, err error) error {
	if isChange(err) {
		return fault.New(fault.PathReplaced, "%s changed while it was being protected: %v", dest, err)
	}
	return err
}

func isChange(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.EISDIR)
}
