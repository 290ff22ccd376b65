package control

// The mounter takes orders on a connection of its own, from the outer stage
// alone. It answers each with Mounted or Failure:
//
//	Hello                              answered with a tmpfs, for the masks by name
//	Stack, for each layer              while bubblewrap works
//	Enter                              once bubblewrap is done, before any command
//	Resize, at most once
//	OpenGate, at most once             answered with a FUSE connection
//	Protect and Refresh (any number)
//	Stage and Commit, for each grant

// MounterFolder is where the mounter keeps, inside the sandbox, the mounts that
// no command may reach. It is read-only and has mode 0.
const MounterFolder = "/dev/.airlock-mounter"

// Stack builds a layer over the host's folder Root. From the top it has Upper,
// the Masks, Kept and Root. Without an Upper it is read-only, and has no Kept.
type Stack struct {
	Root string
	// Masks are folders of the mounter's tmpfs, the topmost first.
	Masks []string
	// These are host folders. Work is the one that an overlay needs beside its Upper.
	Upper, Work, Kept string
	// Writable are the folders, at or below Root, that take writes. The rest is read-only,
	// and so are the ReadOnly folders within them.
	Writable, ReadOnly []string
	// Moved are bubblewrap's mounts below Root, which the layer must not cover.
	Moved []string
}

// Enter comes with a pidfd of the sandbox's first process. The mounter joins
// its mount namespace for good, and mounts each layer there.
type Enter struct {
	// MaskFolder is the host folder from which a Cover takes its mask.
	MaskFolder string
}

// Protect makes mounts inside the sandbox: first the anchors, then the covers, then the shares.
type Protect struct {
	Anchors []Anchors
	Covers  []Cover
	Shares  []Share
}

// OpenGate mounts a FUSE filesystem, out of the commands' reach, for the outer stage to serve.
type OpenGate struct{}

// Share shows an entry at the top of that filesystem on Dest.
type Share struct{ Dest, Name string }

// Anchors are folders, at or below the writable folder Root, that must be impossible to rename, deepest first.
type Anchors struct {
	Root    string
	Folders []string
}

// Cover is a mount on Dest, and is read-only unless it says otherwise.
type Cover struct {
	Dest string
	// Mask names an entry of the MaskFolder. If it is empty, Dest is mounted on itself.
	Mask string
	// Writable keeps a folder as it was before the Cover around it, which is in the same order. No command may be running.
	Writable bool
}

// Refresh makes the layers forget what they have looked up on the host.
type Refresh struct {
	// Draft says that it is for a draft's overlays instead.
	Draft bool
	// Remount are writable folders that the host has created or replaced,
	// which their own mounts would keep from being forgotten.
	Remount []string
}

// Mounted says that an order has been carried out.
type Mounted struct {
	Device uint64   // after Stack or OpenGate, the new filesystem's st_dev
	Busy   []string // after Refresh, the folders that are in use, and so were not mounted again
}

func (*Stack) Kind() Kind    { return KindStack }
func (*Enter) Kind() Kind    { return KindEnter }
func (*Protect) Kind() Kind  { return KindProtect }
func (*Refresh) Kind() Kind  { return KindRefresh }
func (*OpenGate) Kind() Kind { return KindOpenGate }
func (*Mounted) Kind() Kind  { return KindMounted }
