// Package filecmd defines how the outer stage asks for a file operation.
//
// The operation is an ordinary command in the sandbox:
//
//	airlock-inner --file OP PATH [NUMBER NUMBER] [anywhere]
//
// Its environment is the [Map] and nothing else. On failure its standard error
// is an encoded control.Failure.
package filecmd

import (
	"encoding/binary"
	"errors"
	"io"
	"strconv"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/handoff"
)

// Op is an operation on one path.
type Op string

// The operations.
const (
	Read      Op = "read"  // prints the content; the numbers, if given, are an offset and a length
	Write     Op = "write" // takes the content in frames, and commits at an empty one
	List      Op = "list"  // prints a frame for each Entry
	Stat      Op = "stat"  // prints one such frame
	Walk      Op = "walk"  // prints one for each Entry of a tree; the numbers limit its depth and entries
	Remove    Op = "remove"
	RemoveAll Op = "remove-all"
)

// Anywhere is the argument that lets an operation that [Op.Reads] reach all that a command can read.
const Anywhere = "anywhere"

// Reads reports whether the operation changes nothing.
func (op Op) Reads() bool { return op == Read || op == List || op == Stat || op == Walk }

// Argv returns the command that carries out op.
func Argv(op Op, path string, anywhere bool, numbers ...int64) []string {
	argv := []string{handoff.InnerPath, handoff.File, string(op), path}
	for _, n := range numbers {
		argv = append(argv, strconv.FormatInt(n, 10))
	}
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
	Unreadable     bool // a folder that Walk could not enter
	Truncated      bool // no file: it ends a Walk from which a limit kept something
}

// Kind makes an Entry a control.Message, for the sake of its encoding.
func (*Entry) Kind() control.Kind { return control.KindPrivate }

// MaxListing bounds the frames of one List or Walk, at about a million entries.
const MaxListing = 64 << 20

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
