//go:build linux

package broker

import (
	"cmp"
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/shared/control"
)

const (
	// answerLimit bounds each wait for the outer stage, which answers sooner unless it is suspended.
	answerLimit = control.ConnectTimeout + 10*time.Second
	// signalDelay is how long a signal waits for the server. Here a signal ends the attempt, which
	// the kernel's own would survive, so a frequent timer could keep a caller from ever connecting.
	signalDelay = time.Second
)

// ask has the outer stage join the socket to the port, and returns its answer.
func ask(call *notify.Call, socket int, port uint16) error {
	flags, err := unix.FcntlInt(uintptr(socket), unix.F_GETFL, 0)
	if err != nil {
		return err
	}
	blocks, request := flags&unix.O_NONBLOCK == 0, append(binary.BigEndian.AppendUint16(nil, port), 0)
	if blocks {
		request[2] = 1
	}
	if err := unix.Send(socket, request, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT); err != nil {
		return err
	}
	if blocks {
		err = awaitAsCaller(call, socket)
	} else if !await(socket, unix.POLLIN, answerLimit) {
		err = unix.ETIMEDOUT
	}
	if err != nil {
		return err
	}
	var answer [1]byte
	if n, _, err := unix.Recvfrom(socket, answer[:], unix.MSG_DONTWAIT); n != 1 {
		return cmp.Or[error](err, unix.ECONNREFUSED)
	} else if answer[0] != 0 {
		return unix.Errno(answer[0])
	}
	return nil
}

// awaitAsCaller waits for the answer as a blocking connect would: until a signal, or SO_SNDTIMEO.
func awaitAsCaller(call *notify.Call, socket int) error {
	start, signals := time.Now(), interrupter{call: call}
	timeout, err := unix.GetsockoptTimeval(socket, unix.SOL_SOCKET, unix.SO_SNDTIMEO)
	if err != nil {
		return err
	}
	for !await(socket, unix.POLLIN, pollInterval) {
		switch waited := time.Since(start); {
		case timeout.Nano() > 0 && waited.Nanoseconds() >= timeout.Nano():
			return unix.EINPROGRESS
		case waited >= answerLimit:
			return unix.ETIMEDOUT
		case waited >= signalDelay:
			if errno := signals.pendingErrno(); errno != 0 {
				return errno
			}
		}
	}
	return nil
}
