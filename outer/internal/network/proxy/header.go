package proxy

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/airlock/airlock/shared/fault"
)

// headLimiter bounds a head while it is parsed: net/http's parsers have no limit of their own.
type headLimiter struct {
	conn         io.Reader
	active       bool
	bytes, lines int
	err          error // why the head could not be read to its end
}

func (l *headLimiter) Read(data []byte) (n int, err error) {
	// The parser wants more, so all that has been counted belongs to the head.
	switch {
	case !l.active:
		return l.conn.Read(data)
	case l.bytes >= maxHeadBytes:
		l.err = headTooLarge(maxHeadBytes>>10, "KiB")
	case l.lines > 1+maxHeadFields:
		l.err = headTooLarge(maxHeadFields, "fields")
	default:
		n, l.err = l.conn.Read(data[:min(len(data), maxHeadBytes-l.bytes)])
		l.bytes += n
		l.lines += bytes.Count(data[:n], []byte("\n"))
	}
	return n, l.err
}

// readHead runs one of net/http's parsers within the limits.
func readHead[T any](s *stream, parse func(*bufio.Reader) (*T, error)) (*T, error) {
	ahead, _ := s.in.Peek(s.in.Buffered())
	s.limiter = headLimiter{conn: s.conn, active: true, bytes: len(ahead), lines: bytes.Count(ahead, []byte("\n"))}
	message, err := parse(s.in)
	s.limiter.active = false
	if err != nil {
		return nil, cmp.Or(s.limiter.err, err) // The parser would blame the half line that it got.
	}
	return message, nil
}

func headTooLarge(limit int, unit string) error {
	return failf(http.StatusRequestHeaderFieldsTooLarge, "the headers exceed the limit of %d %s", limit, unit)
}

// responseHead formats a status line and a header. Unlike http.Response.Write it
// adds no framing, which a tunnel or an interim response must not have.
func responseHead(status int, reason string, header http.Header) string {
	var head strings.Builder
	fmt.Fprintf(&head, "HTTP/1.1 %d %s\r\n", status, fault.Printable(reason))
	_ = header.Write(&head) // A Builder cannot fail.
	return head.String() + "\r\n"
}

// removeHopByHop removes the fields that describe one connection, and not the message.
func removeHopByHop(header http.Header) {
	for name := range strings.SplitSeq(strings.Join(header["Connection"], ","), ",") {
		// Without its length, the receiver could not tell where the body ends.
		if name = strings.TrimSpace(name); !strings.EqualFold(name, "Content-Length") {
			header.Del(name)
		}
	}
	for _, name := range []string{
		"Connection", "Keep-Alive", "TE", "Transfer-Encoding", "Upgrade",
		"Proxy-Connection", "Proxy-Authorization", "Proxy-Authenticate", "Proxy-Authentication-Info",
	} {
		header.Del(name)
	}
}

// cleanTrailer also removes what could contradict the head that was checked.
func cleanTrailer(trailer http.Header) {
	removeHopByHop(trailer)
	trailer.Del("Host")
	trailer.Del("Content-Length")
}

// upgradeFields returns the fields that offer or accept another protocol, or nil.
func upgradeFields(header http.Header) http.Header {
	if header["Upgrade"] == nil || !httpguts.HeaderValuesContainsToken(header["Connection"], "upgrade") {
		return nil
	}
	return http.Header{"Connection": {"Upgrade"}, "Upgrade": header["Upgrade"]}
}
