package gitfile

import (
	"encoding/binary"
	"errors"
	"strings"
	"unsafe"
)

// The modes of entries that are no files.
const (
	ModeGitlink = 0o160000
	ModeTree    = 0o040000
)

const (
	// MaxIndex bounds an index, and also its names once they are spelled out.
	MaxIndex = 256 << 20
	maxName  = 4096
	// StatSize is the length of the file's times, identity, mode and size, with which an entry starts.
	StatSize = 40
)

// Why an index cannot be read.
var (
	ErrIndex      = errors.New("not a git index that can be read")
	ErrLargeIndex = errors.New("the index is too large")
	ErrNoIndex    = errors.New("not a git index")
)

// Entry is a staged path. In a sparse index it can be a whole folder, whose name ends in a slash.
type Entry struct {
	Name   string
	Mode   uint32
	Object ID
	// What the file's time and size were when git last saw it match.
	Modified, Size uint32
	Offset         int // in its file
}

// Unseen reports whether git has staged the entry without a look at its file.
func (e *Entry) Unseen() bool { return e.Modified == 0 && e.Size == 0 }

// Index is what an index holds besides its entries.
type Index struct {
	Extensions []string
	// Shared names the file with the rest of a split index's entries.
	Shared   string
	replaced bitmap
}

// ParseIndex calls visit for each entry of an index of version 2, 3 or 4.
// Git has more than one way to find an entry's bounds, so they must all agree.
//
// A copy of data would cost more than the parse, so the entries' strings share its memory.
func ParseIndex(data []byte, hash Hash, visit func(Entry)) (Index, error) {
	if len(data) > MaxIndex {
		return Index{}, ErrLargeIndex
	}
	p := indexParser{cursor: cursor{data: unsafe.String(unsafe.SliceData(data), len(data))}, hash: hash, room: MaxIndex}
	if p.take(4) != "DIRC" {
		return Index{}, ErrNoIndex
	}
	if p.version = p.uint(4); p.version < 2 || p.version > 4 {
		return Index{}, ErrIndex
	}
	count := p.uint(4)
	p.starts = make([]int32, 0, min(count, p.left()/StatSize))
	var entry Entry // In version 4 each name builds on the last.
	for range count {
		if p.entry(&entry); p.bad {
			return Index{}, ErrIndex
		} else if p.room -= len(entry.Name); p.room < 0 {
			return Index{}, ErrLargeIndex
		}
		visit(entry)
	}
	return p.extensions()
}

type indexParser struct {
	cursor
	hash    Hash
	version int
	room    int     // what is left of MaxIndex
	starts  []int32 // of each entry; negative if its name depends on the one before
}

func (p *indexParser) entry(e *Entry) {
	const extended, lengthBits = 0x4000, 0xfff
	start, flagsAt := p.at, StatSize+p.hash.size()
	fixed := p.take(flagsAt + 2)
	if p.bad {
		return
	}
	flags := int(fixed[flagsAt])<<8 | int(fixed[flagsAt+1])
	if flags&extended != 0 {
		p.take(2)
	}
	p.room -= p.at - start
	if p.version < 4 {
		e.Name = p.untilNUL()
		p.take(-(p.at - start) & 7)
		p.starts = append(p.starts, int32(start))
	} else if kept := len(e.Name) - p.varint(); kept < 0 {
		p.bad = true
	} else if e.Name = e.Name[:kept] + p.untilNUL(); kept == 0 {
		p.starts = append(p.starts, int32(start))
	} else {
		p.starts = append(p.starts, -int32(start))
	}
	p.bad = p.bad || len(e.Name) > maxName || min(len(e.Name), lengthBits) != flags&lengthBits
	e.Modified, e.Mode, e.Size = word(fixed[8:]), word(fixed[24:]), word(fixed[36:])
	e.Object, e.Offset = ID(fixed[StatSize:flagsAt]), start
}

func word(bigEndian string) uint32 { return binary.BigEndian.Uint32([]byte(bigEndian[:4])) }

func (p *indexParser) extensions() (index Index, _ error) {
	const header, endSize = 8, 4 + 20 // Git gives the last extension that size under any hash.
	first := p.at
	for p.left() > p.hash.size() && !p.bad {
		name := p.take(4)
		body := cursor{data: p.take(p.uint(4))}
		switch index.Extensions = append(index.Extensions, strings.Clone(name)); name {
		case "link":
			p.bad = p.bad || index.Shared != "" || !index.readSplit(body, p.hash)
		case "IEOT":
			p.bad = p.bad || !p.offsetsAgree(body)
		}
	}
	// Git looks for this one from the end, wherever the others put their bounds.
	for _, size := range []int{endSize, 4 + p.hash.size()} {
		if at := len(p.data) - p.hash.size() - size - header; at >= 0 && strings.HasPrefix(p.data[at:], "EOIE") {
			p.bad = p.bad || number(p.data[at+header:at+header+4]) != first
		}
	}
	if p.bad || p.left() != p.hash.size() {
		return Index{}, ErrIndex
	}
	return index, nil
}

// offsetsAgree checks the table by which git's threads share out the entries.
func (p *indexParser) offsetsAgree(table cursor) bool {
	table.take(4) // Its version.
	next := 0
	for table.left() > 0 && !table.bad {
		if offset := table.uint(4); next >= len(p.starts) || int(p.starts[next]) != offset {
			return false
		}
		next += table.uint(4)
	}
	return !table.bad && next == len(p.starts)
}

// WalkIndex is ParseIndex, with the entries that a split index keeps in the
// file that read returns. Those that it has deleted or replaced come too.
func WalkIndex(data []byte, hash Hash, read func(name string) ([]byte, error), visit func(Entry)) (Index, error) {
	var replacements []Entry // They have no names, and come in the order of what they replace.
	index, err := ParseIndex(data, hash, func(entry Entry) {
		if entry.Name == "" {
			replacements = append(replacements, entry)
		} else {
			visit(entry)
		}
	})
	if err == nil && index.Shared != "" {
		if data, err = read(index.Shared); err != nil {
			return index, err
		}
		position := 0
		_, err = ParseIndex(data, hash, func(entry Entry) {
			if visit(entry); len(replacements) > 0 && index.replaced.has(position) {
				replacements[0].Name = entry.Name
				visit(replacements[0])
				replacements = replacements[1:]
			}
			position++
		})
	}
	if err == nil && len(replacements) > 0 {
		err = ErrIndex
	}
	return index, err
}
