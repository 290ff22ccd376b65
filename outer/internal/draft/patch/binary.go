package patch

import (
	"bufio"
	"cmp"
	"compress/zlib"
	"encoding/ascii85"
	"slices"
	"sync"
)

const (
	// digits are git's. Its base 85 is Adobe's but for these, and the short form of four zeros.
	digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	// lengths start a line: the first for one byte, and the last for a full line.
	lengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// A compressor is a megabyte, and a patch may have thousands of small files.
var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is valid.
	return w
}}

// literal writes one side whole.
func (w Writer) literal(s Side) error {
	w.printf("literal %d\n", s.Size)
	lines := &lineWriter{out: w.Out}
	compressor := compressors.Get().(*zlib.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(lines)
	err := cmp.Or(s.copyTo(compressor), compressor.Close(), lines.endLine())
	w.printf("\n")
	return err
}

type lineWriter struct {
	out  *bufio.Writer
	data []byte // of the line so far
}

func (l *lineWriter) Write(data []byte) (n int, err error) {
	for n < len(data) && err == nil {
		taken := min(len(lengths)-len(l.data), len(data)-n)
		if l.data, n = append(l.data, data[n:n+taken]...), n+taken; len(l.data) == len(lengths) {
			err = l.endLine()
		}
	}
	return n, err
}

func (l *lineWriter) endLine() error {
	if len(l.data) == 0 {
		return nil
	}
	line := append(l.out.AvailableBuffer(), lengths[len(l.data)-1])
	for group := range slices.Chunk(append(l.data, 0, 0, 0)[:(len(l.data)+3)&^3], 4) {
		var text [5]byte
		if ascii85.Encode(text[:], group) == 1 {
			copy(text[:], "!!!!!")
		}
		for _, digit := range text {
			line = append(line, digits[digit-'!'])
		}
	}
	l.data = l.data[:0]
	_, err := l.out.Write(append(line, '\n'))
	return err
}
