package control

import (
	"syscall"
	"time"
)

// Grace is how long processes have between TERM and KILL.
const Grace = 2 * time.Second

// Spawn opens a job connection, and comes with the command's descriptors:
//
//	outer: Spawn                      inner: Started or Failure
//	outer: Signal, Terminate, Resume  inner: Stopped, Resume (once it is done)
//	                                  inner: Attempt (any number), Exited
//	outer: Drain
//
// Closing the connection before Exited kills the command and its descendants.
type Spawn struct {
	Argv     []string
	Env      []string
	Dir      string
	Targets  []int // the number that each descriptor has in the command
	Timeout  time.Duration
	Terminal Terminal
	Ignored  []syscall.Signal // those of sigaction.Inherited that the caller ignores
}

// Terminal asks for a pseudo-terminal, unless it has no Streams.
type Terminal struct {
	Streams    []int  // which of the command's descriptors are the terminal
	Modes      string // the bytes of a struct termios
	Rows, Cols uint16
	Foreground bool // else the command stops when it first wants input
}

// Started comes with the master side of the terminal, if there is one.
type Started struct{ PID int }

// Signal signals the command, or its whole process group.
type Signal struct {
	Signal syscall.Signal
	Group  bool
}

// Terminate ends the command and its descendants as a timeout would.
// On the control connection it ends the whole sandbox in that way.
type Terminate struct{}

// Stopped says that a command with a terminal has stopped.
type Stopped struct{ Signal syscall.Signal }

// Resume continues it, in the terminal's foreground or not.
type Resume struct{ Foreground bool }

// Exited says how the command ended. Signal is zero if it exited by itself.
type Exited struct {
	Code     uint8
	Signal   syscall.Signal
	TimedOut bool
}

// Drain comes with pipes that processes left behind by the command still
// write to. The inner stage discards what they write, so that they live on.
type Drain struct{}

// Attempt is something that the command tried and the sandbox may have denied.
// Only the outer stage can tell whether it would have worked on the host.
type Attempt struct {
	Op     Op
	Target string // a path without symlinks, a socket's name, or address:port
	Count  int
}

// Op is what an Attempt tried.
type Op uint8

// The operations that are watched.
const (
	OpRead            Op = iota // open what exists for reading
	OpModify                    // change what exists
	OpWrite                     // change it, or create it if it is absent
	OpCreate                    // create what must be absent
	OpRemove                    // remove or rename what exists
	OpReplace                   // rename something onto it
	OpConnectPath               // connect to a Unix socket on the filesystem
	OpConnectAbstract           // connect to an abstract Unix socket
	OpConnectInet               // connect to an IP address
	OpUnixSocket                // make a Unix socket where there are none
	OpOverflow                  // no operation: counts the attempts that did not fit
	OpLimit                     // no operation: the Target is a limit that the sandbox has reached
)

func (*Spawn) Kind() Kind     { return KindSpawn }
func (*Started) Kind() Kind   { return KindStarted }
func (*Signal) Kind() Kind    { return KindSignal }
func (*Terminate) Kind() Kind { return KindTerminate }
func (*Stopped) Kind() Kind   { return KindStopped }
func (*Resume) Kind() Kind    { return KindResume }
func (*Exited) Kind() Kind    { return KindExited }
func (*Drain) Kind() Kind     { return KindDrain }
func (*Attempt) Kind() Kind   { return KindAttempt }

// Status is the exit status that a shell would show.
func (m *Exited) Status() int {
	if m.Signal != 0 {
		return 128 + int(m.Signal)
	}
	return int(m.Code)
}
