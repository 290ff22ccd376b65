//go:build linux

package git

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
)

const (
	modeGitlink      = 0o160000
	modeSparseFolder = 0o040000
	maxName          = 4096
	// maxIndex bounds an index, and also its names once they are spelled out.
	maxIndex = 256 << 20
)

var (
	errIndex     = errors.New("not a git index that can be read")
	errLarge     = errors.New("the index is too large")
	errSignature = errors.New("not a git index")
)

// indexEntry is a staged path.
type indexEntry struct {
	name   string
	mode   uint32
	object string
	// What the file's time and size were when git last saw it match.
	modified, size uint32
}

// readIndex calls visit for each entry of an index of version 2, 3 or 4.
func readIndex(from io.Reader, hashSize int, visit func(indexEntry)) error {
	in := bufio.NewReaderSize(from, 64<<10)
	var header [12]byte
	if _, err := io.ReadFull(in, header[:]); err != nil && err != io.EOF && err != io.ErrUnexpectedEOF {
		return err
	} else if string(header[:4]) != "DIRC" {
		return errSignature
	}
	version := binary.BigEndian.Uint32(header[4:])
	if version < 2 || version > 4 {
		return errIndex
	}
	const statSize, extended = 40, 0x40
	fixed := make([]byte, statSize+hashSize+2)
	name, room := "", maxIndex
	for range binary.BigEndian.Uint32(header[8:]) {
		size, err := io.ReadFull(in, fixed)
		if err == nil && fixed[size-2]&extended != 0 {
			_, err = in.Discard(2)
			size += 2
		}
		if err != nil {
			return errIndex
		}
		if name, err = readName(in, version, name); err != nil {
			return errIndex
		}
		if room -= size + len(name); room < 0 {
			return errLarge
		}
		if version < 4 { // Padded with NULs to a multiple of eight; a short file shows next time round.
			_, _ = in.Discard(7 - (size+len(name))%8)
		}
		word := func(n int) uint32 { return binary.BigEndian.Uint32(fixed[4*n:]) }
		visit(indexEntry{name: name, mode: word(6), object: string(fixed[statSize : statSize+hashSize]), modified: word(2), size: word(9)})
	}
	return checkExtensions(in, hashSize)
}

// checkExtensions returns a *splitIndex if there are more entries in another file.
func checkExtensions(in *bufio.Reader, hashSize int) error {
	const headerSize = 8
	for {
		header, err := in.Peek(headerSize + hashSize)
		switch {
		case err == io.EOF: // Only the checksum is left.
			return nil
		case err != nil || header[0] == 0:
			return errIndex
		case string(header[:4]) == "link":
			size := int64(binary.BigEndian.Uint32(header[4:]))
			data, err := io.ReadAll(io.LimitReader(in, min(headerSize+size, maxIndex)))
			return cmp.Or(err, parseSplit(data[headerSize:], hashSize))
		}
		if _, err := in.Discard(headerSize + int(binary.BigEndian.Uint32(header[4:]))); err != nil {
			return errIndex
		}
	}
}

// readName reads a name, which in version 4 starts with part of the previous one.
func readName(in *bufio.Reader, version uint32, previous string) (string, error) {
	kept := ""
	if version == 4 {
		strip := -1
		for more := true; more; {
			b, err := in.ReadByte()
			if strip, more = (strip+1)<<7|int(b&0x7f), b&0x80 != 0; err != nil || strip > len(previous) {
				return "", errIndex
			}
		}
		kept = previous[:len(previous)-strip]
	}
	rest, err := in.ReadSlice(0)
	if err != nil || len(kept)+len(rest) > maxName {
		return "", errIndex
	}
	return kept + string(rest[:len(rest)-1]), nil
}
