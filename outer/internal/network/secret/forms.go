package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// form is one spelling of a value, and the same spelling of its stand-in.
type form struct {
	real, standIn []byte
	public        int // how many of its first bytes the sandbox may know
}

// forms is what must not reach the client.
type forms struct {
	list              []form
	shortest, longest int
	// pieces has a bit for the hash of each pieceSize bytes in a row of each form.
	pieces *[1 << 16 / 64]uint64
}

const pieceSize = 4

func hashPiece(data []byte) uint16 {
	return uint16(binary.LittleEndian.Uint32(data) * 0x9e3779b1 >> 16)
}

// with returns all and more.
func (all forms) with(more ...form) forms {
	if len(more) == 0 {
		return all
	}
	next := forms{list: slices.Concat(all.list, more), shortest: math.MaxInt, pieces: new([1 << 16 / 64]uint64)}
	for _, f := range next.list {
		next.shortest, next.longest = min(next.shortest, len(f.real)), max(next.longest, len(f.real))
		for at := range len(f.real) - pieceSize + 1 {
			hash := hashPiece(f.real[at:])
			next.pieces[hash/64] |= 1 << (hash % 64)
		}
	}
	return next
}

// formsOf returns the value as it is sent, and as a server would most likely quote it.
func formsOf(s *secret) (all []form) {
	quoted := func(text string) string {
		encoded, _ := json.Marshal(text) // A string cannot fail.
		return string(encoded[1 : len(encoded)-1])
	}
	spellings := []func(string) string{
		func(text string) string { return text }, url.QueryEscape, quoted,
		func(text string) string { return strings.ReplaceAll(quoted(text), "/", `\/`) },
		base64At(0), base64At(1), base64At(2),
	}
	for i, spell := range spellings {
		next := form{[]byte(spell(s.value)), []byte(spell(s.standIn)), len(spell(knownPrefix(s.value)))}
		if (i == 0 || len(next.real) >= minConcealed) && !slices.ContainsFunc(all, func(old form) bool { return bytes.Equal(old.real, next.real) }) {
			all = append(all, next)
		}
	}
	return all
}

// base64At spells text as it shows in base64 after so many other bytes, less
// the characters at each end that also depend on its neighbours.
func base64At(offset int) func(string) string {
	return func(text string) string {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
		end := (offset + len(text)) * 8 / 6
		return encoded[min(end, (offset*8+5)/6):end]
	}
}

// first returns the earliest form in data, and the longest of those that begin there.
// It samples data at steps so short that each form must span a whole sample.
func (all forms) first(data []byte) (at int, found *form) {
	step := all.shortest - pieceSize + 1
	if step < 1 {
		return all.firstFrom(data, 0, len(data))
	}
	for sample := 0; sample+pieceSize <= len(data); sample += step {
		if hash := hashPiece(data[sample:]); all.pieces[hash/64]&(1<<(hash%64)) != 0 {
			if at, found := all.firstFrom(data, max(0, sample-step+1), sample); found != nil {
				return at, found
			}
		}
	}
	return 0, nil
}

// firstFrom is first for the forms that begin at from, at to, or between.
func (all forms) firstFrom(data []byte, from, to int) (at int, found *form) {
	for i, f := range all.list {
		next := bytes.Index(data[from:min(len(data), to+len(f.real))], f.real)
		if next >= 0 && (found == nil || from+next < at || len(f.real) > len(found.real)) {
			at, to, found = from+next, from+next, &all.list[i]
		}
	}
	return at, found
}

func (all forms) redact(data []byte, keepLength bool) []byte {
	var out bytes.Buffer
	r := redactor{forms: all, out: &out, keepLength: keepLength}
	_, _ = r.Write(data) // A Buffer cannot fail.
	_ = r.finish()
	return out.Bytes()
}

func (all forms) redactText(text string) string { return string(all.redact([]byte(text), false)) }

func (all forms) redactHeader(header http.Header) {
	maps.DeleteFunc(header, func(name string, _ []string) bool { return all.inName(name) })
	for name, values := range header {
		for i, value := range values {
			if name == "Trailer" && all.inName(value) {
				value = ""
			}
			if name != "Content-Length" { // A number, which a short value would spoil.
				values[i] = all.redactText(value)
			}
		}
	}
}

// inName disregards case, which is changed in a field's name.
func (all forms) inName(name string) bool {
	return slices.ContainsFunc(all.list, func(f form) bool {
		return len(f.real) >= minConcealed && strings.Contains(strings.ToLower(name), strings.ToLower(string(f.real)))
	})
}
