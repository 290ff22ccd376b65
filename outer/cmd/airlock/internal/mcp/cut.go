//go:build linux

package mcp

import (
	"fmt"
	"io"
	"unicode/utf8"
)

const (
	// endSize is how much is kept of each end of a command's stream.
	endSize = 12 << 10
	// pageSize is the most of a file, a listing or a patch in one result.
	pageSize = 64 << 10
)

// ends keeps the start and the end of a stream.
type ends struct {
	head, tail []byte
	total      int
}

func (e *ends) Write(data []byte) (int, error) {
	n := min(len(data), endSize-len(e.head))
	e.head, e.tail, e.total = append(e.head, data[:n]...), append(e.tail, data[n:]...), e.total+len(data)
	if extra := len(e.tail) - endSize; extra > 0 {
		e.tail = e.tail[:copy(e.tail, e.tail[extra:])]
	}
	return len(data), nil
}

func (e *ends) String() string {
	if e.total <= 2*endSize {
		return escaped(append(e.head, e.tail...))
	}
	head, tail := wholeCharacters(e.head), e.tail
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	return fmt.Sprintf("%s\n[output truncated: %d of %d bytes are cut here; to see all, write it to a file and read that]\n%s",
		escaped(head), e.total-len(head)-len(tail), e.total, escaped(tail))
}

// page keeps size bytes of a stream, after skipping some. It fails once there is more.
type page struct {
	skip, size int64
	data       []byte
	more       bool
}

func (p *page) Write(data []byte) (int, error) {
	skipped := min(p.skip, int64(len(data)))
	p.skip -= skipped
	if p.data = append(p.data, data[skipped:]...); int64(len(p.data)) > p.size {
		p.data, p.more = p.data[:p.size], true
		return 0, io.ErrShortWrite
	}
	return len(data), nil
}
