package control

// A grant to a running sandbox takes these steps:
//
//	to the mounter: Stage    it builds the new mounts where no command can reach them
//	to the mounter: Commit   it moves each tree into place, in one step
//	to PID 1: Widen          it verifies them, and answers with Widened or Failure

// Stage builds trees of mounts. One Commit must follow, even a failure.
type Stage struct {
	Trees []Tree
	// Uncover are masks on a layer that go before the trees are mounted. Commit unmounts
	// those that are mounts, and only then opens the mount points under them.
	Uncover []string
}

// Tree is a mount, and those within it, parents first.
type Tree struct {
	Grafts []Graft
	// Tmpfs is the mount in which the first one's mount point is to be made, if that lies in one.
	Tmpfs string
	// Anchors lead to the first one from the writable mount that it goes on, if there are any.
	Anchors Anchors
}

// Graft is one new mount. If it has no Source, Mask or Share, it is what the sandbox has at Dest already.
type Graft struct {
	Object
	Source  string   // a host path
	IsLink  bool     // it is a symlink, to be held in place
	Mask    string   // an entry of the MaskFolder
	Share   string   // an entry of the gate
	Anchors []string // the folders in it that must be impossible to rename, deepest first
}

// Object claims what is at Dest. Its Device and Inode are zero if the outer stage cannot know them.
type Object struct {
	Dest          string
	Device, Inode uint64
	ReadOnly      bool
}

// Commit puts the staged trees in place. A Failure with fault.ProtectionLost says that some of them are.
type Commit struct {
	// Discard drops them instead.
	Discard bool
}

// Widen tells PID 1 of a grant. It comes back with Widened.
type Widen struct {
	Mounts  []Object // to be verified
	Anchors []string // likewise
	Guards  []Guard  // these replace the Setup's
	// Writable are mounts for which Landlock has no rule yet. Only later commands can write there.
	Writable []string
}

// Widened says that later commands have the grant.
type Widened struct {
	// Apart says that they cannot signal the processes of earlier ones.
	Apart bool
}

func (*Stage) Kind() Kind   { return KindStage }
func (*Commit) Kind() Kind  { return KindCommit }
func (*Widen) Kind() Kind   { return KindWiden }
func (*Widened) Kind() Kind { return KindWidened }
