package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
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

type forms []form

// formsOf returns the value as it is sent, and as a server would most likely quote it.
func formsOf(s *secret) (all forms) {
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
func (all forms) first(data []byte) (at int, found *form) {
	for i, f := range all {
		within := data
		if found != nil {
			within = data[:min(len(data), at+len(f.real))]
		}
		if next := bytes.Index(within, f.real); next >= 0 && (found == nil || next < at || len(f.real) > len(found.real)) {
			at, found = next, &all[i]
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
	return slices.ContainsFunc(all, func(f form) bool {
		return len(f.real) >= minConcealed && strings.Contains(strings.ToLower(name), strings.ToLower(string(f.real)))
	})
}

func isControl(b byte) bool { return b < ' ' || b == 0x7f }

// redactor takes the forms out of a stream, however that is split into writes.
//
// It holds back the end of an unfinished line whatever is in it. Were only the
// start of a value held back, the delay would confirm a guess byte by byte.
type redactor struct {
	forms forms
	out   io.Writer
	// keepLength puts asterisks in place of a value, since the stand-in has another length.
	keepLength bool

	tail   []byte // the end of the input, in which a form may begin
	passed int    // how much of tail has been written
}

func (r *redactor) Write(data []byte) (int, error) {
	rest := append(r.tail, data...)
	r.tail = rest[:0]
	for at, found := r.forms.first(rest); found != nil; at, found = r.forms.first(rest) {
		end, replacement := at+len(found.real), found.standIn
		if r.keepLength || r.passed > at {
			replacement = bytes.Repeat([]byte("*"), max(0, end-max(at, r.passed)))
		}
		if err := r.pass(rest, at); err != nil {
			return 0, err
		} else if _, err := r.out.Write(replacement); err != nil {
			return 0, err
		}
		rest, r.passed = rest[end:], max(0, r.passed-end)
	}
	longest := 0
	for _, f := range r.forms {
		longest = max(longest, len(f.real))
	}
	start := len(rest)
	for start > 0 && len(rest)-start < longest-1 && !isControl(rest[start-1]) {
		start--
	}
	err := r.pass(rest, start)
	r.tail, r.passed = append(r.tail, rest[start:]...), r.passed-start
	return len(data), err
}

// pass writes data up to end, less what has been written.
func (r *redactor) pass(data []byte, end int) (err error) {
	if end > r.passed {
		_, err = r.out.Write(data[r.passed:end])
		r.passed = end
	}
	return err
}

// unguessable is how many secret bytes in a row are taken for the start of a value.
const unguessable = 6

// release writes what is held back, unless that is the start of a value.
func (r *redactor) release() error { return r.pass(r.tail, r.startOfValue()) }

// finish ends the stream. A value that was cut off is still taken out.
func (r *redactor) finish() error {
	start := r.startOfValue()
	copy(r.tail[start:], bytes.Repeat([]byte("*"), len(r.tail)-start))
	err := r.pass(r.tail, len(r.tail))
	r.tail, r.passed = r.tail[:0], 0
	return err
}

// startOfValue returns where in tail a form begins that has yet to end, or else the length of tail.
func (r *redactor) startOfValue() int {
	for start := range r.tail {
		begun := r.tail[start:]
		if slices.ContainsFunc(r.forms, func(f form) bool { return len(begun) >= f.public+unguessable && bytes.HasPrefix(f.real, begun) }) {
			return start
		}
	}
	return len(r.tail)
}
