package gitfile

// readSplit reads the extension of an index that keeps most of its entries in
// another file: that file's hash, a bitmap of deletions, and one of replacements.
func (index *Index) readSplit(in cursor, hash Hash) bool {
	if shared := ID(in.take(hash.size())); !shared.IsZero() {
		index.Shared = "sharedindex." + shared.String()
	}
	for range 2 {
		if in.left() > 0 {
			in.take(4) // Its length in bits.
			index.replaced = bitmap{words: in.take(8 * in.uint(4))}
			in.take(4) // The place of its last marker.
		}
	}
	return !in.bad && in.left() == 0
}

// bitmap reads git's EWAH compression. Each marker word stands for a run of
// equal words, and says how many literal ones follow.
type bitmap struct {
	words         string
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
	word := uint64(number(b.words[:8]))
	b.words = b.words[8:]
	return word
}
