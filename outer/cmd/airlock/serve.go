//go:build linux

package main

import (
	"context"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/serve"
)

func serveCommand(*invocation) error {
	parent := os.Getppid()
	ctx, end := whileCallerLasts()
	serve.Serve(ctx, os.Stdin, os.Stdout, serve.Options{Release: release(), EndWithParent: sync.OnceFunc(func() {
		go func() {
			awaitEndOfParent(parent)
			end()
		}()
	})})
	return nil
}

// whileCallerLasts returns a context that ends with a signal to stop, or when nothing can read standard output any more.
func whileCallerLasts() (ctx context.Context, end func()) {
	ctx, end = context.WithCancel(untilSignal())
	go func() {
		awaitEvent(unix.Stdout, 0) // An error or a hangup is always an event.
		end()
	}()
	return ctx, end
}

// awaitEndOfParent does without a parent-death signal, which comes when only the thread that started this process ends.
func awaitEndOfParent(parent int) {
	if fd, err := unix.PidfdOpen(parent, 0); err == nil && os.Getppid() == parent {
		awaitEvent(fd, unix.POLLIN)
		return
	}
	for os.Getppid() == parent {
		time.Sleep(100 * time.Millisecond)
	}
}

func awaitEvent(fd int, events int16) {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, -1); err != unix.EINTR {
			return
		}
	}
}
