package proxy

import (
	"bufio"
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// stream is a connection with the bytes that were read ahead of a parser.
// All reading goes through in, or through copyTo.
type stream struct {
	conn    net.Conn
	in      *bufio.Reader
	limiter headLimiter // between conn and in

	// halfClosed is set once the peer has sent all, and may be waiting for the rest of an answer.
	halfClosed atomic.Pointer[halfClosed]
}

type halfClosed struct {
	quietSince time.Time
	other      io.Closer // the connection from which the answer would come
}

func (s *stream) markHalfClosed(other io.Closer) { s.halfClosed.Store(&halfClosed{time.Now(), other}) }

// resetOnClose makes the end of the connection an error for the peer.
func (s *stream) resetOnClose() {
	if tcp, ok := s.conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // It fails only on a closed connection.
	}
}

// reset ends the connection with an error for the peer, once that has all that
// was written: a reset discards the rest. It returns false if the peer is gone already.
func (s *stream) reset() bool {
	for start := time.Now(); ; time.Sleep(time.Millisecond + min(time.Since(start)/4, lingerTimeout)) {
		switch open, unsent, unread := queues(s.conn); {
		case !open:
			return false
		case unsent == 0, unread > 0 && time.Since(start) > lingerTimeout: // A peer that is stuck in a write will never read.
			s.resetOnClose()
			_ = s.conn.Close()
			return true
		}
	}
}

func newStream(conn net.Conn) *stream {
	s := &stream{conn: conn, limiter: headLimiter{conn: conn}}
	s.in = bufio.NewReader(&s.limiter)
	return s
}

func (s *stream) send(text string) error {
	_, err := io.WriteString(s.conn, text)
	return err
}

// Setting a deadline fails only on a closed connection, and then so does the read.
func (s *stream) setReadTimeout(limit time.Duration) {
	_ = s.conn.SetReadDeadline(time.Now().Add(limit))
}

func (s *stream) clearReadTimeout() { _ = s.conn.SetReadDeadline(time.Time{}) }

// closeWrite tells the peer that nothing more will come.
func (s *stream) closeWrite() {
	if half, ok := s.conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	} else {
		_ = s.conn.Close()
	}
}

// linger gives the peer a moment to read its answer. Closing with input unread
// would send a reset, which can overtake it.
func (s *stream) linger() {
	s.closeWrite()
	s.setReadTimeout(lingerTimeout)
	_, _ = s.in.Discard(math.MaxInt)
}

// copyTo passes on exactly size bytes, each as soon as it arrives.
// It returns io.EOF if the stream ends first.
func (s *stream) copyTo(dst *stream, size int64) error {
	for size > 0 {
		moved, err := s.moveSome(dst, size)
		if err != nil {
			return err
		}
		if size -= moved; dst.halfClosed.Load() != nil {
			dst.markHalfClosed(s.conn)
		}
	}
	return nil
}

func (s *stream) moveSome(dst *stream, limit int64) (int64, error) {
	if s.in.Buffered() == 0 {
		if moved, err := splice(dst.conn, s.conn, limit); moved > 0 || err != nil {
			return moved, err
		}
		if _, err := s.in.Peek(1); err != nil {
			return 0, err
		}
	}
	data, _ := s.in.Peek(int(min(limit, int64(s.in.Buffered()))))
	written, err := dst.conn.Write(data)
	_, _ = s.in.Discard(written)
	return int64(written), err
}

// tunnel copies both ways until both have ended. One may end long before the other.
func tunnel(a, b *stream) {
	a.clearReadTimeout()
	b.clearReadTimeout()
	var back sync.WaitGroup
	var wasReset atomic.Bool // Only one call gets that error, and it may be the other direction's.
	back.Go(func() { copyUntilEOF(a, b, &wasReset) })
	copyUntilEOF(b, a, &wasReset)
	back.Wait()
}

func copyUntilEOF(dst, src *stream, wasReset *atomic.Bool) {
	err := src.copyTo(dst, math.MaxInt64)
	src.markHalfClosed(dst.conn)
	if errors.Is(err, syscall.ECONNRESET) {
		wasReset.Store(true)
	}
	if wasReset.Load() && dst.reset() {
		return
	}
	dst.closeWrite()
	if !errors.Is(err, io.EOF) {
		// One side is gone, but what it sent last may still be in transit.
		end := time.Now().Add(lingerTimeout)
		_ = src.conn.SetDeadline(end)
		_ = dst.conn.SetDeadline(end)
	}
}
