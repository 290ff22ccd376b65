package proxy

import (
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/airlock/airlock/shared/fault"
)

const (
	// maxRefusing bounds the connections over the limit that are being sent a refusal.
	maxRefusing = 64
	acceptPause = 20 * time.Millisecond
)

// accept runs serve for each connection on l, or refuse for one over the limit.
// It returns once l is closed and every serve has returned.
func (p *Proxy) accept(l net.Listener, serve, refuse func(*stream)) {
	var served sync.WaitGroup
	defer served.Wait()
	defer p.open.add(l)()
	serving, refusing := make(slots, maxConnections), make(slots, maxRefusing)
	var warn sync.Once
	for p.ctx.Err() == nil {
		conn, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // Out of descriptors, most likely. That passes as connections end.
			time.Sleep(acceptPause)
		case serving.take():
			served.Go(func() { p.handle(conn, serve, serving) })
		case refusing.take():
			if p.onLimit != nil {
				warn.Do(func() { p.onLimit(tooManyConnections()) })
			}
			go p.handle(conn, refuse, refusing)
		default:
			_ = conn.Close()
		}
	}
}

func (p *Proxy) handle(conn net.Conn, serve func(*stream), taken slots) {
	defer p.open.add(conn)()
	defer taken.release()
	stopPacing(conn)
	serve(newStream(conn))
}

// refuseBusy answers before the client has sent anything, and so always in HTTP.
func refuseBusy(client *stream) {
	limit := tooManyConnections()
	sendFailure(client, &failure{status: http.StatusServiceUnavailable, message: limit.Message, hint: limit.Hint})
	client.linger()
}

func tooManyConnections() *fault.Error {
	return fault.New(fault.LimitExceeded, "refused a connection over the limit of %d open at once", maxConnections).
		WithHint("close idle connections, or open fewer in parallel")
}

// slots is a semaphore that never waits.
type slots chan struct{}

func (s slots) take() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s slots) release() { <-s }

// closers is the set of listeners and connections that Proxy.Close closes.
type closers struct {
	mu     sync.Mutex
	held   map[*io.Closer]struct{}
	closed bool
}

// add returns a function that closes c and removes it from the set.
// After closeAll, add closes c at once.
func (s *closers) add(c io.Closer) (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = c.Close()
	}
	if s.held == nil {
		s.held = map[*io.Closer]struct{}{}
	}
	s.held[&c] = struct{}{}
	return func() {
		_ = c.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.held, &c)
	}
}

func (s *closers) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for c := range s.held {
		_ = (*c).Close()
	}
}
