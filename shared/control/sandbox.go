// Package control defines the messages between the two stages.
//
// A sandbox has one control connection:
//
//	outer: Hello, Setup, Attach   inner: Ready or Failure
//	outer: Socket                 inner: Socket or Failure
//	outer: Checked, Go
//	outer: Checked (any number)
//
// One that stays up has no Go, and any number of Attach after Ready instead.
// Each command has a job connection of its own; see Spawn. The sandbox ends
// when its control connection closes.
package control

import "github.com/airlock/airlock/shared/fault"

// Version changes whenever a message does. The framing, Hello and Failure
// never change, so that any two releases can report that they do not match.
const Version = 2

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

	// KindPrivate is the first kind that a stage may use for messages of its own.
	KindPrivate Kind = 128
)

// Hello opens a connection.
type Hello struct{ Version int }

// Failure may replace any expected answer.
type Failure fault.Error

// Setup describes the sandbox that bubblewrap was told to build.
type Setup struct {
	Binds        []Bind   // to be verified
	ReadOnly     []string // other mounts that must be read-only
	Anchors      []string // folders that must be impossible to rename
	Links        []string // symlinks that must be impossible to replace
	Guards       []Guard  // mounts that the host could detach
	Writable     []string // the mounts under which Landlock permits writes
	KnownSockets []string // what the deny list may name beyond the built-in paths
	AllowSockets []string // host sockets that commands may connect to
	UnixSockets  SocketMode
	NoProc       bool
	Explain      bool
	StayUp       bool // serve any number of commands, not just one
}

// Bind claims that Dest is the object open as the inherited descriptor FD.
type Bind struct {
	FD       int
	Dest     string
	ReadOnly bool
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
}

// Attach comes with one end of a new job connection.
type Attach struct{}

// Go lets the one command of a sandbox start. Its network is ready by then.
type Go struct{}

// Socket asks for a new TCP socket in the sandbox's network, and comes back
// with it. The outer stage listens or connects on it, so no relay runs inside.
type Socket struct{ IPv6 bool }

func (*Hello) Kind() Kind   { return KindHello }
func (*Failure) Kind() Kind { return KindFailure }
func (*Setup) Kind() Kind   { return KindSetup }
func (*Ready) Kind() Kind   { return KindReady }
func (*Attach) Kind() Kind  { return KindAttach }
func (*Go) Kind() Kind      { return KindGo }
func (*Socket) Kind() Kind  { return KindSocket }

func (m *Hello) Fields(c *Codec)  { Int(c, &m.Version) }
func (*Attach) Fields(*Codec)     {}
func (*Go) Fields(*Codec)         {}
func (m *Socket) Fields(c *Codec) { Bool(c, &m.IPv6) }

func (m *Failure) Fields(c *Codec) {
	String(c, &m.Code)
	String(c, &m.Message)
	String(c, &m.Hint)
}

func (m *Setup) Fields(c *Codec) {
	List(c, &m.Binds, func(c *Codec, b *Bind) {
		Int(c, &b.FD)
		String(c, &b.Dest)
		Bool(c, &b.ReadOnly)
	})
	Strings(c, &m.ReadOnly)
	Strings(c, &m.Anchors)
	Strings(c, &m.Links)
	List(c, &m.Guards, func(c *Codec, g *Guard) {
		String(c, &g.Dest)
		Bool(c, &g.Hidden)
		Bool(c, &g.InWritable)
	})
	Strings(c, &m.Writable)
	Strings(c, &m.KnownSockets)
	Strings(c, &m.AllowSockets)
	String(c, &m.UnixSockets)
	Bool(c, &m.NoProc)
	Bool(c, &m.Explain)
	Bool(c, &m.StayUp)
}

func (m *Ready) Fields(c *Codec) {
	String(c, &m.UnixSockets)
	Int(c, &m.LandlockABI)
	Bool(c, &m.Watching)
	Strings(c, &m.Warnings)
}
