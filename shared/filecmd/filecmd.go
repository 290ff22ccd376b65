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
	"encoding/binary"
	"errors"
	"io"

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

// MaxFrame bounds a frame's body.
const MaxFrame = 256 << 10

// AppendFrame appends body to stream, behind its length. Frames tell a stream
// that is complete from one whose sender has died: a pipe ends alike for both.
func AppendFrame(stream, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(stream, uint32(len(body))), body...)
}

// ReadFrame reads the next body into buf. It returns io.EOF only between frames.
func ReadFrame(r io.Reader, buf *[MaxFrame]byte) ([]byte, error) {
	if _, err := io.ReadFull(r, buf[:4]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(buf[:4])
	if size > MaxFrame {
		return nil, errors.New("a frame is too long")
	}
	_, err := io.ReadFull(r, buf[:size])
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return buf[:size], err
}
