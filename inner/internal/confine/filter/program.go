//go:build linux

// Package filter joins and installs the seccomp filters. Package rules says what they do.
//
// The main filter refuses calls, and binds every thread. The listener's filter
// passes calls to PID 1, and binds only the thread that starts commands.
package filter

//go:generate go run ./rules/main.go

import (
	"slices"

	"golang.org/x/sys/unix"
)

type code = []unix.SockFilter

// pieces is the assembled rules for one architecture. Any of them can stand between begin and end.
type pieces struct {
	begin, end code

	main, refuseDatagramPairs, refuseUnixDatagrams, refuseUnixSockets code

	listener, notifyWatched, notifyUnixSockets, notifyConnect, notifyListen, notifyRenames, keepDumpable code

	names []string // of the calls that reach the listener, by number
}

// UnixSockets says which Unix sockets may be made.
type UnixSockets int

// From the strictest. A datagram socket, even one of a pair, can send to any
// socket on the filesystem without a connect that anyone could check.
const (
	PairsOnly      UnixSockets = iota // stream and seqpacket socketpair
	ConnectionOnly                    // stream and seqpacket sockets
	AllUnixSockets
)

func (p *pieces) mainProgram(sockets UnixSockets) code {
	switch sockets {
	case AllUnixSockets:
		return slices.Concat(p.begin, p.main, p.end)
	case ConnectionOnly:
		return slices.Concat(p.begin, p.main, p.refuseDatagramPairs, p.refuseUnixDatagrams, p.end)
	default:
		return slices.Concat(p.begin, p.main, p.refuseDatagramPairs, p.refuseUnixSockets, p.end)
	}
}

// Intercept says which calls PID 1 is to answer.
type Intercept struct {
	Broker      bool // connect and listen
	Connects    bool // connect
	UnixSockets bool // socket, when it would make a Unix socket
	Renames     bool // rename and its successors
	Watched     bool // those that --explain needs to see
	// KeepDumpable makes it have no effect when a process asks to be undumpable:
	// PID 1 has no capability with which to serve such a one. Broker implies it.
	KeepDumpable bool
}

func (p *pieces) listenerProgram(i Intercept) code {
	return slices.Concat(
		p.begin,
		only(i.Watched, p.notifyWatched),
		p.listener,
		only(i.UnixSockets, p.notifyUnixSockets),
		only(i.Connects || i.Broker, p.notifyConnect),
		only(i.Broker, p.notifyListen),
		only(i.Renames, p.notifyRenames),
		only(i.KeepDumpable || i.Broker, p.keepDumpable),
		p.end,
	)
}

func only(wanted bool, piece code) code {
	if wanted {
		return piece
	}
	return nil
}
