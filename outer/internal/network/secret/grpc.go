package secret

import (
	"encoding/binary"
	"net/http"
	"strings"
)

// isGRPC is true of a body whose messages each begin with their length.
func isGRPC(header http.Header) bool {
	return strings.HasPrefix(header.Get("Content-Type"), "application/grpc")
}

// grpcHeadSize covers a flag and the length.
const grpcHeadSize = 5

// grpcMessages follows such a body, so that a whole message need not wait for a pause.
type grpcMessages struct {
	head []byte
	left int64 // of the present message
}

// endWith takes the next bytes, and reports whether a message ends with them.
func (m *grpcMessages) endWith(data []byte) bool {
	for len(data) > 0 {
		if m.left > 0 {
			n := min(m.left, int64(len(data)))
			m.left, data = m.left-n, data[n:]
		} else if m.head, data = append(m.head, data[0]), data[1:]; len(m.head) == grpcHeadSize {
			m.left, m.head = int64(binary.BigEndian.Uint32(m.head[1:])), m.head[:0]
		}
	}
	return m.left == 0 && len(m.head) == 0
}
