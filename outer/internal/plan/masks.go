package plan

// Mask is an entry that a layer shows in place of the host's, whatever the host has under that name.
type Mask struct {
	Type     MaskType
	Mode     uint32 // the permissions
	Content  string // of a file, or the target of a symlink
	Children map[string]*Mask
}

// MaskType says what a Mask shows.
type MaskType int

// The types of mask.
const (
	// MaskParent masks nothing itself: the host's other entries show beside its Children.
	MaskParent MaskType = iota
	MaskAbsent
	MaskFile
	MaskFolder
	MaskSymlink
)

// NewFolderMask returns a MaskParent or a MaskFolder with no children.
func NewFolderMask(kind MaskType, mode uint32) *Mask {
	return &Mask{Type: kind, Mode: mode, Children: map[string]*Mask{}}
}
