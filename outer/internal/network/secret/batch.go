package secret

import (
	"bufio"
	"net"
	"sync"
	"time"
)

// batchSize is several TLS records, for each of which crypto/tls would make a system call.
const batchSize = 128 << 10

func readAhead(conn net.Conn) net.Conn {
	return replay{conn, bufio.NewReaderSize(conn, batchSize), conn}
}

// writeBehind is a connection that gathers what is written while an earlier write is under way.
type writeBehind struct {
	net.Conn

	mu      sync.Mutex
	changed sync.Cond
	pending []byte
	spare   []byte
	writing bool
	err     error
}

func newWriteBehind(conn net.Conn) *writeBehind {
	w := &writeBehind{Conn: conn}
	w.changed.L = &w.mu
	return w
}

func (w *writeBehind) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) >= batchSize && w.err == nil {
		w.changed.Wait()
	}
	if w.err != nil {
		return 0, w.err
	}
	if w.pending = append(w.pending, data...); !w.writing {
		w.writing = true
		go w.drain()
	}
	return len(data), nil
}

func (w *writeBehind) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) > 0 && w.err == nil {
		batch := w.pending
		w.pending = w.spare[:0]
		w.changed.Broadcast()
		w.mu.Unlock()
		_, err := w.Conn.Write(batch)
		w.mu.Lock()
		w.spare, w.err = batch, err
	}
	w.writing = false
	w.changed.Broadcast()
}

// flush waits until all is written.
func (w *writeBehind) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.writing {
		w.changed.Wait()
	}
}

// SetWriteDeadline does nothing. crypto/tls sets one after its last message, which would cut off the rest.
func (*writeBehind) SetWriteDeadline(time.Time) error { return nil }

// Close gives the peer time to read the rest.
func (w *writeBehind) Close() error {
	_ = w.Conn.SetWriteDeadline(time.Now().Add(idleTimeout)) // If that fails, so does the write.
	w.flush()
	return w.Conn.Close()
}
