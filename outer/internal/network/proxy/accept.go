package proxy

import (
	"errors"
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
	defer p.track(l)()
	var serving, refusing clients // Only this goroutine adds to them.
	var warn sync.Once
	for p.ctx.Err() == nil {
		conn, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // Out of descriptors, most likely. That passes as connections end.
			time.Sleep(acceptPause)
		case serving.count() < maxConnections || serving.dropHalfClosed():
			client := serving.add(conn)
			served.Go(func() { p.handle(client, serve, &serving) })
		case refusing.count() < maxRefusing:
			if p.config.OnLimit != nil {
				warn.Do(func() { p.config.OnLimit(tooManyConnections()) })
			}
			go p.handle(refusing.add(conn), refuse, &refusing)
		default:
			_ = conn.Close()
		}
	}
}

func (p *Proxy) handle(client *stream, serve func(*stream), among *clients) {
	defer p.track(client.conn)()
	defer among.remove(client)
	serve(client)
}

// clients is a set of open connections.
type clients struct {
	mu   sync.Mutex
	open map[*stream]bool
}

func (c *clients) add(conn net.Conn) *stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[*stream]bool{}
	}
	client := newStream(conn)
	c.open[client] = true
	return client
}

func (c *clients) remove(client *stream) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.open, client)
}

func (c *clients) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}

// dropHalfClosed ends the half-closed connection that has been quiet the longest,
// if there is one. Most such clients are gone, which shows only on a write.
func (c *clients) dropHalfClosed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var oldest *stream
	var state *halfClosed
	for client := range c.open {
		if half := client.halfClosed.Load(); half != nil && (state == nil || half.quietSince.Before(state.quietSince)) {
			oldest, state = client, half
		}
	}
	if oldest == nil {
		return false
	}
	delete(c.open, oldest)
	oldest.resetOnClose()
	_, _ = oldest.conn.Close(), state.other.Close() // Either may have ended by itself.
	return true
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
