package gitfile

import (
	"bytes"
	"compress/zlib"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
)

// maxTable bounds a table's file, and also its blocks and keys once they are spelled out.
const maxTable = 256 << 20

var errTable = errors.New("it is no reftable that git can read")

// Table is one file of a stack of reftables.
type Table struct {
	// First and Last are the updates that it covers.
	First, Last int
	// Refs has a Ref with neither object nor target for a deletion.
	Refs map[string]Ref
	// Logs has the two objects of each entry by its key, and none for a deletion.
	Logs map[string][]Ref
}

// The types of block.
const (
	refBlock    = 'r'
	logBlock    = 'g'
	objectBlock = 'o'
	indexBlock  = 'i'
)

// ParseTable reads every block in turn. Git goes by a table's indexes, so these must lead to the same records.
func ParseTable(file []byte, hash Hash) (*Table, error) {
	if len(file) > maxTable {
		return nil, errTable
	}
	p := tableParser{
		Table: &Table{Refs: map[string]Ref{}, Logs: map[string][]Ref{}}, hash: hash, room: maxTable,
		lastKeys: map[int]string{}, ofType: map[byte]string{},
	}
	in := cursor{data: string(file)}
	magic, version := in.take(4), in.uint(1)
	p.blockSize, p.First, p.Last = in.uint(3), in.uint(8), in.uint(8)
	named := "sha1"
	if version == 2 {
		named = in.take(4)
	}
	const positions = 5
	end := len(file) - in.at - 8*positions - 4
	if in.bad || magic != "REFT" || version != 1 && version != 2 || named != map[Hash]string{SHA1: "sha1", SHA256: "s256"}[hash] || end < in.at {
		return nil, errTable
	}
	footer := cursor{data: in.data[end:]}
	if footer.take(in.at) != in.data[:in.at] || int(crc32.ChecksumIEEE(file[end:len(file)-4])) != number(file[len(file)-4:]) {
		return nil, errTable
	}
	for start, skip := 0, in.at; start+skip < end; skip = 0 {
		if start = p.block(file[:end], start, skip); start < 0 {
			return nil, errTable
		}
	}
	for i := range positions {
		position := footer.uint(8)
		if i == 1 {
			position >>= 5 // The rest is the length of an abbreviated ID.
		}
		p.pointedAt = append(p.pointedAt, position)
	}
	if slices.ContainsFunc(p.pointedAt, func(start int) bool { _, found := p.lastKeys[start]; return !found && start != 0 }) {
		return nil, errTable
	}
	return p.Table, nil
}

type tableParser struct {
	*Table
	hash            Hash
	blockSize, room int

	lastKeys  map[int]string  // of each block, by its start
	ofType    map[byte]string // the last key of each type
	pointedAt []int           // what must be the start of a block
}

// block reads the one at start, whose first skip bytes are the file's header. It returns the next start, or -1.
func (p *tableParser) block(file []byte, start, skip int) (next int) {
	body := start + skip + 4
	if body > len(file) {
		return -1
	}
	kind, length := file[body-4], number(file[body-3:body])
	var data []byte
	if p.room -= length; length < body-start+2 || p.room < 0 {
		return -1
	} else if kind == logBlock {
		raw, inflated := bytes.NewReader(file[body:]), bytes.NewBuffer(slices.Clone(file[start:body]))
		if stream, err := zlib.NewReader(raw); err != nil || !copyExactly(inflated, stream, length-inflated.Len()) {
			return -1
		}
		data, next = inflated.Bytes(), len(file)-raw.Len()
	} else if next = start + length; next > len(file) {
		return -1
	} else if data = file[start:next]; next < len(file) && file[next] == 0 {
		padded := start + p.blockSize
		if padded <= next || padded > len(file) || !allZero(string(file[next:padded])) {
			return -1
		}
		next = padded
	}
	if !p.records(kind, string(data), body-start, start) {
		return -1
	}
	return next
}

func (p *tableParser) records(kind byte, block string, first, start int) bool {
	end := len(block) - 2 - 3*number(block[len(block)-2:])
	if end <= first {
		return false
	}
	in, restarts, key := cursor{data: block[:end], at: first}, block[end:len(block)-2], ""
	for in.left() > 0 && !in.bad {
		at := in.at
		kept, rest := in.varint(), in.varint()
		if len(restarts) > 0 && number(restarts[:3]) == at && kept == 0 {
			restarts = restarts[3:]
		}
		if kept > len(key) {
			return false
		}
		key = key[:kept] + in.take(rest>>3)
		if p.room -= len(key); p.room < 0 || kind != indexBlock && key <= p.ofType[kind] {
			return false
		}
		p.ofType[kind] = key
		in.bad = !p.value(&in, kind, key, rest&7) || in.bad
	}
	p.lastKeys[start] = key
	return !in.bad && len(restarts) == 0
}

func (p *tableParser) value(in *cursor, kind byte, key string, form int) bool {
	switch kind {
	case refBlock:
		ref := Ref{Name: key}
		if in.varint(); form == 3 { // After the number of its update.
			ref.Target = in.take(in.varint())
		} else if form > 0 {
			ref.Object = ID(in.take(p.hash.size()))
			in.take((form - 1) * p.hash.size()) // What a tag names.
		}
		p.Refs[key] = ref
		return form <= 3 && (form != 3 || ref.Target != "")
	case logBlock:
		if p.Logs[key] = nil; form == 1 {
			name, _, _ := strings.Cut(key, "\x00")
			start := in.at
			from, to := ID(in.take(p.hash.size())), ID(in.take(p.hash.size()))
			in.take(in.varint()) // Who,
			in.take(in.varint()) // their address,
			in.varint()          // when,
			in.take(2)           // in which time zone,
			in.take(in.varint()) // and why.
			entry := in.data[start:in.at]
			p.Logs[key] = []Ref{{Name: name, Object: from, Entry: entry}, {Name: name, Object: to, Entry: entry}}
		}
		return form <= 1
	case objectBlock:
		if form == 0 {
			form = in.varint()
		}
		for position := 0; form > 0 && !in.bad; form-- {
			position += in.varint()
			p.pointedAt = append(p.pointedAt, position)
		}
		return true
	case indexBlock:
		last, found := p.lastKeys[in.varint()]
		return found && last == key
	default:
		return false
	}
}
