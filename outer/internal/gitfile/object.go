package gitfile

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Type is the kind of an object.
type Type string

// The types.
const (
	Commit Type = "commit"
	Tree   Type = "tree"
	Blob   Type = "blob"
	Tag    Type = "tag"
)

// maxRead bounds an object that is read for its content.
const maxRead = 64 << 20

var errObject = errors.New("it is no object that git can read")

// Object is an object with its content.
type Object struct {
	Type Type
	Data []byte
}

func header(kind Type, size int) string { return fmt.Sprintf("%s %d\x00", kind, size) }

// ID returns the object's name.
func (o Object) ID(hash Hash) ID {
	sum := hash.New()
	sum.Write([]byte(header(o.Type, len(o.Data))))
	sum.Write(o.Data)
	return ID(sum.Sum(nil))
}

// Loose returns the content of the object's file.
func (o Object) Loose() []byte {
	var file bytes.Buffer
	out := zlib.NewWriter(&file)
	_, _ = out.Write(append([]byte(header(o.Type, len(o.Data))), o.Data...)) // A buffer takes all.
	_ = out.Close()
	return file.Bytes()
}

// VerifyLoose checks that a file holds the object id, and nothing else.
func VerifyLoose(ctx context.Context, file []byte, hash Hash, id ID) error {
	sum := hash.New()
	err := readLoose(file, func(kind Type, size int) (io.Writer, error) {
		sum.Write([]byte(header(kind, size)))
		return until{ctx, sum}, nil
	})
	if err == nil && ID(sum.Sum(nil)) != id {
		return errors.New("its content does not have that hash")
	}
	return err
}

// until is a writer that fails once the context is done. A small file can inflate to a very large one.
type until struct {
	ctx context.Context
	out io.Writer
}

func (u until) Write(data []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.out.Write(data)
}

// ParseLoose reads an object's file.
func ParseLoose(file []byte) (o Object, _ error) {
	var data bytes.Buffer
	err := readLoose(file, func(kind Type, size int) (io.Writer, error) {
		if o.Type = kind; size > maxRead {
			return nil, errors.New("it is too large")
		}
		return &data, nil
	})
	o.Data = data.Bytes()
	return o, err
}

func readLoose(file []byte, begin func(kind Type, size int) (io.Writer, error)) error {
	raw := bytes.NewReader(file)
	stream, err := zlib.NewReader(raw)
	if err != nil {
		return errObject
	}
	in := bufio.NewReaderSize(stream, 32)
	line, _ := in.ReadSlice(0) // A part fails the comparison below.
	word, digits, _ := strings.Cut(strings.TrimSuffix(string(line), "\x00"), " ")
	size, _ := strconv.Atoi(digits)
	kind := Type(word)
	if size < 0 || header(kind, size) != string(line) || kind != Commit && kind != Tree && kind != Blob && kind != Tag {
		return errObject
	}
	out, err := begin(kind, size)
	if err == nil && (!copyExactly(out, in, size) || raw.Len() > 0) {
		return errObject
	}
	return err
}

// copyExactly reports whether in ends, with its checksum right, after size bytes.
func copyExactly(out io.Writer, in io.Reader, size int) bool {
	n, err := io.Copy(out, io.LimitReader(in, int64(size)+1))
	return err == nil && n == int64(size)
}

// Parents returns those of a commit. For one that is not well formed, git may see others.
func (o Object) Parents(hash Hash) (parents []ID, wellFormed bool) {
	field := func(line, name string) (ID, bool) {
		text, named := strings.CutPrefix(strings.TrimSuffix(line, "\n"), name)
		id, ok := hash.ParseID(text)
		return id, named && ok
	}
	first, rest, _ := strings.Cut(string(o.Data), "\n")
	_, hasTree := field(first, "tree ")
	for line := range strings.Lines(rest) {
		parent, ok := field(line, "parent ")
		if !ok {
			return parents, o.Type == Commit && hasTree && strings.HasPrefix(line, "author ")
		}
		parents = append(parents, parent)
	}
	return parents, false
}

// Entries returns those of a tree.
func (o Object) Entries(hash Hash) (entries []Entry, _ error) {
	in := cursor{data: string(o.Data), bad: o.Type != Tree}
	for in.left() > 0 && !in.bad {
		digits, name, _ := strings.Cut(in.untilNUL(), " ")
		mode, err := strconv.ParseUint(digits, 8, 16)
		in.bad = in.bad || err != nil
		entries = append(entries, Entry{Name: name, Mode: uint32(mode), Object: ID(in.take(hash.size()))})
	}
	if in.bad {
		return nil, errObject
	}
	return entries, nil
}
