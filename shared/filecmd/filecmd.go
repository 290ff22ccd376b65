// Package filecmd defines how the outer stage asks for a file operation.
//
// The operation is an ordinary command in the sandbox:
//
//	airlock-inner --file OP PATH [anywhere]
//
// Its environment is the [Map] and nothing else. On failure its standard error
// is an encoded control.Failure.
package filecmd

import (
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/handoff"
)

// Op is an operation on one path.
type Op string

// The operations.
const (
	Read      Op = "read"  // prints the content
	Write     Op = "write" // takes the content in frames, and commits at an empty one
	List      Op = "list"  // prints a frame for each Entry
	Stat      Op = "stat"  // prints one such frame
	Remove    Op = "remove"
	RemoveAll Op = "remove-all"
)

// Anywhere is the argument that lets Read, List and Stat reach all that a command can read.
const Anywhere = "anywhere"

// Reads reports whether the operation changes nothing.
func (op Op) Reads() bool { return op == Read || op == List || op == Stat }

// Argv returns the command that carries out op.
func Argv(op Op, path string, anywhere bool) []string {
	argv := []string{handoff.InnerPath, handoff.File, string(op), path}
	if anywhere && op.Reads() {
		argv = append(argv, Anywhere)
	}
	return argv
}

// Is reports whether argv is such a command.
func Is(argv []string) bool {
	return len(argv) > 1 && argv[0] == handoff.InnerPath && argv[1] == handoff.File
}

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
