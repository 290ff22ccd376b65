// Package control defines the messages between the two stages.
//
// A sandbox has one control connection:
//
//	outer: Hello
//	outer: Locate                 inner: Locate or Failure, if there is a mounter
//	outer: Setup, Attach          inner: Ready or Failure
//	outer: Locate, Limit          inner: the same or Failure, if there are limits
//	outer: Socket                 inner: Socket or Failure
//	outer: Redirect, if hosts are allowed
//	outer: Checked, Go
//	outer: Checked (any number)
//
// One that stays up has no Go, and any number of Attach and Widen after Ready instead.
// Each command has a job connection of its own; see Spawn. The sandbox ends
// when its control connection closes.
package control

import (
	"time"

	"github.com/airlock/airlock/shared/fault"
)

// Version changes whenever a message does, even in the order of its fields. The framing,
// Hello and Failure never change, so that any two releases can report that they do not match.
const Version = 8

// Kind identifies a message on the wire.
type Kind uint8

// The kinds of message between the stages.
const (
	KindHello Kind = iota + 1
	KindFailure
	KindSetup
	KindReady
	KindAttach
	KindGo
	KindSocket
	KindSpawn
	KindStarted
	KindSignal
	KindTerminate
	KindStopped
	KindResume
	KindAttempt
	KindExited
	KindDrain
	KindChecked
	KindLocate
	KindStack
	KindEnter
	KindProtect
	KindRefresh
	KindMounted
	KindOpenGate
	KindRedirect
	KindStage
	KindCommit
	KindWiden
	KindWidened
	KindLimit
	KindResize

	// KindPrivate is the first kind that a stage may use for messages of its own.
	KindPrivate Kind = 128
)

// Hello opens a connection.
type Hello struct{ Version int }

// Check refuses an outer stage of another release.
func (h Hello) Check() error {
	if h.Version == Version {
		return nil
	}
	return fault.New(fault.InnerUnusable, "airlock-inner speaks protocol version %d, but airlock speaks version %d", Version, h.Version).
		WithHint("install both binaries from the same release")
}

// Locate comes back with a pidfd of the inner stage, and so says that bubblewrap is done.
type Locate struct{}

// Failure may replace any expected answer.
type Failure fault.Error

// Setup describes the sandbox that bubblewrap was told to build.
type Setup struct {
	Binds        []Bind   // to be verified
	Covers       []Object // likewise, by what the outer stage has pinned
	Layers       []Layer  // likewise
	ReadOnly     []string // other mounts that must be read-only
	Anchors      []string // folders that must be impossible to rename
	Links        []string // symlinks that must be impossible to replace
	Guards       []Guard  // mounts that the host could detach
	Writable     []string // the mounts under which Landlock permits writes
	KnownSockets []string // what the deny list may name beyond the built-in paths
	AllowSockets []string // host sockets that commands may connect to
	Drafts       []string // the mounts of a draft, in which PID 1 helps to rename folders
	UnixSockets  SocketMode
	NoProc       bool
	Explain      bool
	StayUp       bool // serve any number of commands, not just one
	MayRedirect  bool // a Redirect may come
}

// Bind claims that Dest is the object open as the inherited descriptor FD.
type Bind struct {
	FD       int
	Dest     string
	ReadOnly bool
}

// Layer claims that Dest is on the overlay that the mounter has made.
type Layer struct {
	Dest   string
	Device uint64
}

// SocketMode says which Unix sockets work.
type SocketMode string

// The modes of --unix-sockets. Only the inner stage can tell what the kernel
// lets it do, so it resolves SocketsBest.
const (
	SocketsBest     SocketMode = ""
	SocketsPrivate  SocketMode = "private"
	SocketsBrokered SocketMode = "brokered"
	SocketsNone     SocketMode = "none"
	SocketsAny      SocketMode = "any"
)

// Ready says that the sandbox is verified and confined, and how.
type Ready struct {
	UnixSockets SocketMode
	LandlockABI int // zero when Landlock is not in force
	Watching    bool
	// Warnings say what fell back. If Setup.Explain was set and Watching is
	// false, the last of them says why.
	Warnings []string
	// NoRedirect says why a Redirect would have no effect, though Setup.MayRedirect was set.
	NoRedirect string
}

// Attach comes with one end of a new job connection.
type Attach struct{}

// Go lets the one command of a sandbox start. Its network is ready by then.
type Go struct{}

// Socket asks for a new socket in the sandbox's network, and comes back with
// it. The outer stage listens or connects on it, so no relay runs inside.
type Socket struct{ Family, Type int }

// CheckInterval is how often the outer stage checks the guards.
const CheckInterval = 100 * time.Millisecond

// ExitUnchecked is PID 1's exit status when it ends the sandbox because a
// watched path changed while the outer stage was not checking.
const ExitUnchecked = 3

// Guard is a mount that takes access away from a host path.
type Guard struct {
	Dest       string
	Hidden     bool // the host may remove the path, which leaves nothing to hide
	InWritable bool // once the mount is gone, a command can rename what is there
	Restorable bool // the mounter covers a new object at the path
	Gated      bool // the outer stage serves it, and so gives no answer while it is suspended
}

// Checked says that the outer stage is running, and so checking the guards.
// While these do not come, it is suspended, and PID 1 watches in its place.
//
// The first may come with the inotify descriptor that reports new entries
// beside hidden paths. PID 1 only asks whether it has unread events.
type Checked struct {
	// Stores, unless empty, replaces the list of credential stores that no mount covers.
	Stores []Store
	// Gone, unless nil, replaces the indexes of the Guards whose paths are absent, which is harmless.
	Gone *[]int
}

// Store is the state in which a credential store held no secret.
// Inode and Changed are zero if it was absent.
type Store struct {
	Dest    string
	Inode   int64
	Changed int64 // the change time, in nanoseconds
}

func (*Hello) Kind() Kind   { return KindHello }
func (*Failure) Kind() Kind { return KindFailure }
func (*Setup) Kind() Kind   { return KindSetup }
func (*Ready) Kind() Kind   { return KindReady }
func (*Attach) Kind() Kind  { return KindAttach }
func (*Go) Kind() Kind      { return KindGo }
func (*Socket) Kind() Kind  { return KindSocket }
func (*Checked) Kind() Kind { return KindChecked }
func (*Locate) Kind() Kind  { return KindLocate }
