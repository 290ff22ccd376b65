//go:build linux

package git

import (
	"encoding/binary"
	"encoding/hex"
)

// splitIndex is the "link" extension of an index that keeps most of its entries
// in another file. readIndex returns it as an error, since it has not seen them all.
type splitIndex struct {
	shared   string // the other file's name
	replaced bitmap // which of its entries are replaced
}

func (*splitIndex) Error() string { return "the index is split" }

// parseSplit reads the extension: a hash, a bitmap of deletions, and one of replacements.
func parseSplit(data []byte, hashSize int) error {
	if len(data) < hashSize {
		return errIndex
	}
	split := &splitIndex{shared: "sharedindex." + hex.EncodeToString(data[:hashSize])}
	for data = data[hashSize:]; len(data) > 0; {
		const header, trailer = 8, 4
		if len(data) < header {
			return errIndex
		}
		end := header + 8*int(binary.BigEndian.Uint32(data[4:]))
		if end+trailer > len(data) {
			return errIndex
		}
		split.replaced, data = bitmap{words: data[header:end]}, data[end+trailer:]
	}
	return split
}

// bitmap reads git's EWAH compression. Each marker word stands for a run of
// equal words, and says how many literal ones follow.
type bitmap struct {
	words         []byte
	run, literals uint64 // what is left of the current marker
	filler, word  uint64
	loaded        int // how many words have been current
}

// has reports whether a bit is set. Positions must not decrease from call to call.
func (b *bitmap) has(position int) bool {
	for b.loaded <= position/64 {
		switch {
		case b.run > 0:
			b.run, b.word, b.loaded = b.run-1, b.filler, b.loaded+1
		case len(b.words) == 0:
			return false
		case b.literals > 0:
			b.literals, b.word, b.loaded = b.literals-1, b.next(), b.loaded+1
		default:
			marker := b.next()
			b.filler, b.run, b.literals = -(marker & 1), marker>>1&(1<<32-1), marker>>33
		}
	}
	return b.word>>(position%64)&1 != 0
}

func (b *bitmap) next() uint64 {
	word := binary.BigEndian.Uint64(b.words)
	b.words = b.words[8:]
	return word
}
