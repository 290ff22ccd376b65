package secret

import (
	"bytes"
	"io"
	"slices"
	"sync/atomic"
)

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
	joined := min(len(data), r.forms.longest()) // Only these are copied.
	err := r.scan(append(r.tail, data[:joined]...), false)
	if err == nil && joined < len(data) {
		err = r.scan(data[joined-len(r.tail):], false)
	}
	return len(data), err
}

// scan takes the tail with the bytes that follow it.
func (r *redactor) scan(rest []byte, last bool) error {
	for at, found := r.forms.first(rest); found != nil; at, found = r.forms.first(rest) {
		if !last && r.forms.goesOn(rest[at:]) { // One value begins with another.
			break
		}
		end, replacement := at+len(found.real), found.standIn
		if r.keepLength || r.passed > at {
			replacement = bytes.Repeat([]byte("*"), max(0, end-max(at, r.passed)))
		}
		if err := r.pass(rest, at); err != nil {
			return err
		} else if _, err := r.out.Write(replacement); err != nil {
			return err
		}
		rest, r.passed = rest[end:], max(0, r.passed-end)
	}
	start := len(rest)
	for start > 0 && len(rest)-start < r.forms.longest()-1 && !isControl(rest[start-1]) {
		start--
	}
	err := r.pass(rest, start)
	r.tail, r.passed = append(r.tail[:0], rest[start:]...), r.passed-start
	return err
}

// pass writes data up to end, less what has been written.
func (r *redactor) pass(data []byte, end int) (err error) {
	if end > r.passed {
		_, err = r.out.Write(data[r.passed:end])
		r.passed = end
	}
	return err
}

// unlikely is how many secret bytes in a row are taken for the start of a value.
const unlikely = 4

// release writes what is held back, unless that is the start of a value.
//
// The client can tell which it was, and so could test one guess after another.
// Therefore the first start of a value sets holdAll, and nothing is released again.
func (r *redactor) release(holdAll *atomic.Bool) error {
	if holdAll.Load() || r.endsInValue() {
		holdAll.Store(true)
		return nil
	}
	return r.pass(r.tail, len(r.tail))
}

func (r *redactor) endsInValue() bool {
	for start := range r.tail {
		begun := r.tail[start:]
		if slices.ContainsFunc(r.forms, func(f form) bool { return len(begun) >= f.public+unlikely && bytes.HasPrefix(f.real, begun) }) {
			return true
		}
	}
	_, whole := r.forms.first(r.tail)
	return whole != nil
}

// finish ends the stream. A part of a value stays as it is, or a client could have its guesses marked.
func (r *redactor) finish() error {
	err := r.scan(r.tail, true)
	if err == nil {
		err = r.pass(r.tail, len(r.tail))
	}
	r.tail, r.passed = r.tail[:0], 0
	return err
}
