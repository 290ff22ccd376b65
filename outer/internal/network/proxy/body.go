package proxy

import (
	"strconv"
	"strings"
)

// framing is a body's length in bytes, or one of the constants.
type framing int64

const (
	chunked  framing = -1
	unframed framing = -2 // a request has no body; a response ends with its connection
)

// readFraming accepts only what has one reading. Where a body ends decides
// which bytes are the next request, and so which bytes get checked.
func readFraming(version string, f fields) (framing, error) {
	codings, lengths := f.values("Transfer-Encoding"), f.values("Content-Length")
	switch {
	case len(codings)+len(lengths) == 0:
		return unframed, nil
	case len(codings)+len(lengths) > 1:
		return 0, malformed("there is more than one Content-Length or Transfer-Encoding")
	case len(lengths) == 1:
		size, err := strconv.ParseUint(lengths[0], 10, 63)
		if err != nil {
			return 0, malformed("Content-Length is not a number")
		}
		return framing(size), nil
	case version == http11 && isToken(codings[0]) && strings.EqualFold(codings[0], "chunked"):
		return chunked, nil
	default:
		return 0, malformed("the only Transfer-Encoding supported is chunked, in HTTP/1.1")
	}
}

func (f framing) fields() fields {
	switch f {
	case unframed:
		return nil
	case chunked:
		return fields{{"Transfer-Encoding", "chunked"}}
	default:
		return fields{{"Content-Length", strconv.FormatInt(int64(f), 10)}}
	}
}

// copyBody passes on one body and not a byte more.
func copyBody(dst, src *stream, f framing) error {
	switch f {
	case unframed:
		return src.copyRestTo(dst)
	case chunked:
		return copyChunks(dst, src)
	default:
		return src.copyTo(dst, int64(f))
	}
}

// copyChunks writes the framing afresh, without extensions, so that the next
// hop cannot read it differently.
func copyChunks(dst, src *stream) error {
	for {
		lines := lineReader{in: src.in}
		size, err := readChunkSize(&lines)
		if err != nil {
			return err
		}
		if size == 0 {
			trailers, err := lines.fields()
			if err != nil {
				return err
			}
			return dst.send(formatHead("0", trailers.endToEnd()))
		}
		if err := dst.send(strconv.FormatInt(size, 16) + "\r\n"); err != nil {
			return err
		}
		if err := src.copyTo(dst, size); err != nil {
			return err
		}
		if rest, err := lines.line(); err != nil {
			return err
		} else if rest != "" {
			return malformed("a chunk is longer than its size")
		}
		if err := dst.send("\r\n"); err != nil {
			return err
		}
	}
}

func readChunkSize(lines *lineReader) (int64, error) {
	line, err := lines.line()
	if err != nil {
		return 0, err
	}
	digits, _, _ := strings.Cut(line, ";")
	size, err := strconv.ParseUint(strings.TrimRight(digits, " \t"), 16, 63)
	if err != nil {
		return 0, malformed("a chunk size is not a hexadecimal number")
	}
	return int64(size), nil
}
