package gitfile

import "strings"

// cursor reads binary data. After a read past the end, every read gives zero and bad is set.
type cursor struct {
	data string
	at   int
	bad  bool
}

func (c *cursor) left() int { return len(c.data) - c.at }

func (c *cursor) take(n int) string {
	if c.bad = c.bad || n < 0 || n > c.left(); c.bad {
		return ""
	}
	c.at += n
	return c.data[c.at-n : c.at]
}

// uint reads a big-endian number of n bytes.
func (c *cursor) uint(n int) int { return number(c.take(n)) }

func number[T string | []byte](bigEndian T) (n int) {
	for i := range len(bigEndian) {
		n = n<<8 | int(bigEndian[i])
	}
	return n
}

// varint reads git's encoding in which each further byte adds one before the shift.
func (c *cursor) varint() int {
	for n := -1; n < 1<<55; {
		b := c.uint(1)
		if n = (n+1)<<7 | b&0x7f; b < 0x80 {
			return n
		}
	}
	c.bad = true
	return 0
}

// untilNUL reads a string, and the NUL that ends it.
func (c *cursor) untilNUL() string {
	text := c.take(strings.IndexByte(c.data[c.at:], 0))
	c.take(1)
	return text
}

func allZero(text string) bool { return strings.Trim(text, "\x00") == "" }
