package secret

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// The search tests eight places at once, one in each byte of a word.
const (
	wordSize = 8
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// opening is the first two bytes of a form, each repeated through a word.
type opening struct{ first, second uint64 }

// first returns the earliest form in data, and the longest of those that begin there.
// It looks for all forms in one pass, so a caller that goes on from there does linear work.
//
// As with bytes.Index, a form is compared only where its first two bytes are. An index of the forms'
// pieces would be faster, but then the time taken would show which pieces data has, and so confirm a guess.
func (all forms) first(data []byte) (at int, found *form) {
	openings, notText := all.openings(make([]opening, 0, 8))
	for len(openings) > 0 {
		skipped, places := nextOpenings(data[at:], openings, notText)
		if at += skipped; places == 0 {
			break
		}
		for ; places != 0; places &= places - 1 {
			place := at + bits.TrailingZeros64(places)/8
			if found = all.startOf(data[place:]); found != nil {
				return place, found
			}
		}
		at += wordSize
	}
	for ; at < len(data); at++ {
		if found = all.startOf(data[at:]); found != nil {
			return at, found
		}
	}
	return 0, nil
}

// openings appends those of the forms, or none if a form is too short to have one.
// notText is highBits if every form begins with two words of ASCII, and else zero.
func (all forms) openings(list []opening) (_ []opening, notText uint64) {
	notText = highBits
	for _, f := range all {
		if len(f.real) < 2 {
			return nil, 0
		}
		if next := (opening{lowBits * uint64(f.real[0]), lowBits * uint64(f.real[1])}); !slices.Contains(list, next) {
			list = append(list, next)
		}
		if len(f.real) < 2*wordSize || (word(f.real)|word(f.real[wordSize:]))&highBits != 0 {
			notText = 0
		}
	}
	return list, notText
}

// nextOpenings finds the first word of data in which a form may begin, and sets a bit in each byte
// of places where one may. If there is none, at is the start of the last bytes, which it cannot test.
func nextOpenings(data []byte, openings []opening, notText uint64) (at int, places uint64) {
	for at = skipBlocks(data, openings); at+2*wordSize <= len(data); at += wordSize {
		two := data[at : at+2*wordSize : at+2*wordSize]
		if word(two[wordSize:])&notText != 0 { // A form that began in the first word would fill the second.
			continue
		}
		first, second := word(two), word(two[1:])
		for _, o := range openings {
			differs := (first ^ o.first) | (second ^ o.second)
			places |= (differs - lowBits) &^ differs // This sets the high bit of each zero byte, and maybe of later ones.
		}
		if places &= highBits; places != 0 {
			break
		}
	}
	return at, places
}

func word(data []byte) uint64 { return binary.LittleEndian.Uint64(data) }

// startOf returns the longest form that data begins with, or nil.
func (all forms) startOf(data []byte) (found *form) {
	for i := range all {
		if f := &all[i]; bytes.HasPrefix(data, f.real) && (found == nil || len(f.real) > len(found.real)) {
			found = f
		}
	}
	return found
}
