package secret

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
)

// From RFC 6455.
const (
	finalBit     = 0x80
	reservedBits = 0x70 // set only under an extension
	opcodeBits   = 0x0f
	maskBit      = 0x80

	opContinuation = 0x0
	opBinary       = 0x2
	opFirstControl = 0x8

	longestShort = 125 // also the limit for a control frame
	length16     = 126
	length64     = 127
)

var errFrame = errors.New("the server sent a WebSocket frame that cannot be read")

// redactWebSocket returns the connection of a response that switched protocols, with the server's messages redacted.
func redactWebSocket(resp *http.Response, all forms) (io.ReadCloser, error) {
	server, ok := resp.Body.(io.ReadWriteCloser)
	if !ok || resp.Request.Header["Upgrade"] == nil || resp.Header["Sec-Websocket-Extensions"] != nil {
		return resp.Body, errors.New("the server switched to a protocol that was not asked for")
	}
	redacted, out := io.Pipe()
	go func() { _ = out.CloseWithError(redactFrames(out, bufio.NewReader(server), all)) }()
	return webSocket{redacted, server}, nil
}

type webSocket struct {
	*io.PipeReader
	server io.WriteCloser
}

func (w webSocket) Write(data []byte) (int, error) { return w.server.Write(data) }

func (w webSocket) Close() error { return errors.Join(w.PipeReader.Close(), w.server.Close()) }

// redactFrames frames each message anew, since a value may be split between fragments.
func redactFrames(out io.Writer, in *bufio.Reader, all forms) error {
	message := &messageWriter{out: out}
	payload := redactor{forms: all, out: message}
	for continued := false; ; {
		flags, size, err := readFrameHead(in)
		opcode := flags & opcodeBits
		switch {
		case err != nil:
			return err
		case opcode >= opFirstControl && size <= longestShort:
			data := make([]byte, size)
			if _, err = io.ReadFull(in, data); err == nil {
				err = writeFrame(out, flags, all.redact(data, true))
			}
		case opcode >= opFirstControl, continued != (opcode == opContinuation):
			return errFrame
		default:
			if !continued {
				message.opcode, payload.keepLength = opcode, opcode == opBinary
			}
			_, err = io.CopyN(&payload, in, size)
			if continued = flags&finalBit == 0; err == nil && !continued {
				err = errors.Join(payload.finish(), message.flush(finalBit))
			}
		}
		if err != nil {
			return err
		}
	}
}

func readFrameHead(in io.Reader) (flags byte, size int64, err error) {
	var head [2]byte
	if _, err := io.ReadFull(in, head[:]); err != nil {
		return 0, 0, err
	}
	switch size = int64(head[1]); size {
	case length16:
		var short uint16
		err = binary.Read(in, binary.BigEndian, &short)
		size = int64(short)
	case length64:
		err = binary.Read(in, binary.BigEndian, &size)
	}
	if head[0]&reservedBits != 0 || head[1]&maskBit != 0 || size < 0 {
		err = errFrame
	}
	return head[0], size, err
}

func writeFrame(out io.Writer, flags byte, payload []byte) error {
	head := []byte{flags, byte(len(payload))}
	if len(payload) > 0xffff {
		head = binary.BigEndian.AppendUint64([]byte{flags, length64}, uint64(len(payload)))
	} else if len(payload) > longestShort {
		head = binary.BigEndian.AppendUint16([]byte{flags, length16}, uint16(len(payload)))
	}
	_, err := out.Write(append(head, payload...))
	return err
}

// messageWriter sends a message in one frame, or in fragments if it is long.
type messageWriter struct {
	out     io.Writer
	opcode  byte
	pending []byte
}

func (m *messageWriter) Write(data []byte) (_ int, err error) {
	if len(m.pending) >= bufferSize {
		err = m.flush(0)
	}
	m.pending = append(m.pending, data...)
	return len(data), err
}

func (m *messageWriter) flush(flags byte) error {
	err := writeFrame(m.out, flags|m.opcode, m.pending)
	m.opcode, m.pending = opContinuation, m.pending[:0]
	return err
}
