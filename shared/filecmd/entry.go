package filecmd

import "github.com/airlock/airlock/shared/control"

// Entry describes one name in a folder.
type Entry struct {
	Name           string
	Mode           uint32 // Linux's st_mode
	Size           int64
	Seconds, Nanos int64  // of the last change to its content
	Target         string // of a symlink
	Hidden         bool
}

// Kind makes an Entry a control.Message, for the sake of its encoding.
func (*Entry) Kind() control.Kind { return control.KindPrivate }

// Fields visits each field in order.
func (e *Entry) Fields(c *control.Codec) {
	control.String(c, &e.Name)
	control.Int(c, &e.Mode)
	control.Int(c, &e.Size)
	control.Int(c, &e.Seconds)
	control.Int(c, &e.Nanos)
	control.String(c, &e.Target)
	control.Bool(c, &e.Hidden)
}
