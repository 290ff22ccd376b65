package filecmd

import (
	"encoding/binary"
	"errors"
	"io"
)

// MaxFrame bounds a frame's body.
const MaxFrame = 256 << 10

// AppendFrame appends body to stream, behind its length. Frames tell a stream
// that is complete from one whose sender has died: a pipe ends alike for both.
func AppendFrame(stream, body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(stream, uint32(len(body))), body...)
}

// ReadFrame reads the next body into buf. It returns io.EOF only between frames.
func ReadFrame(r io.Reader, buf *[MaxFrame]byte) ([]byte, error) {
	if _, err := io.ReadFull(r, buf[:4]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(buf[:4])
	if size > MaxFrame {
		return nil, errors.New("a frame is too long")
	}
	_, err := io.ReadFull(r, buf[:size])
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return buf[:size], err
}
