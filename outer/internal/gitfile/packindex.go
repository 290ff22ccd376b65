package gitfile

import (
	"errors"
	"sort"
)

var errPackIndex = errors.New("it is no pack index of version 2")

// PackIndex says where each object of a pack is.
type PackIndex struct {
	Count int
	// Pack is the sum with which its pack ends.
	Pack ID

	hash                         Hash
	fanOut, names, offsets, wide []byte
}

// ParsePackIndex checks only the file's length, and so takes no longer for a large one.
func ParsePackIndex(data []byte, hash Hash) (*PackIndex, error) {
	const magic, fanOutSize = "\xfftOc\x00\x00\x00\x02", 256 * 4
	start, end := len(magic)+fanOutSize, len(data)-2*hash.size()
	if end < start || string(data[:len(magic)]) != magic {
		return nil, errPackIndex
	}
	x := &PackIndex{Count: number(data[start-4 : start]), Pack: ID(data[end : end+hash.size()]), hash: hash, fanOut: data[len(magic):start]}
	checksums := start + x.Count*hash.size()
	offsets, wide := checksums+4*x.Count, checksums+8*x.Count
	if wide > end || (end-wide)%8 != 0 || end-wide > 8*max(x.Count-1, 0) {
		return nil, errPackIndex
	}
	x.names, x.offsets, x.wide = data[start:checksums], data[offsets:wide], data[wide:end]
	return x, nil
}

func (x *PackIndex) name(i int) []byte { return x.names[i*x.hash.size():][:x.hash.size()] }

// ID returns the name of the ith object.
func (x *PackIndex) ID(i int) ID { return ID(x.name(i)) }

// offset returns where the ith object starts, or a negative number.
func (x *PackIndex) offset(i int) int {
	const isWide = 1 << 31
	offset := number(x.offsets[4*i:][:4])
	if offset < isWide {
		return offset
	} else if at := 8 * (offset - isWide); at < len(x.wide) {
		return number(x.wide[at:][:8])
	}
	return -1
}

// Find returns an object's position in the index.
func (x *PackIndex) Find(id ID) (int, bool) {
	i := sort.Search(x.Count, func(i int) bool { return string(x.name(i)) >= string(id) })
	return i, i < x.Count && string(x.name(i)) == string(id)
}

// isSorted reports whether git's search finds what Find does.
func (x *PackIndex) isSorted() bool {
	next := 0
	for first := range 256 {
		for ; next < x.Count && int(x.name(next)[0]) == first; next++ {
			if next > 0 && string(x.name(next-1)) >= string(x.name(next)) {
				return false
			}
		}
		if number(x.fanOut[4*first:][:4]) != next {
			return false
		}
	}
	return true
}
