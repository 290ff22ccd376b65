package proxy

import (
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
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
	var serving, refusing atomic.Int32 // Only this goroutine raises them.
	var warn sync.Once
	for p.ctx.Err() == nil {
		conn, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // Out of descriptors, most likely. That passes as connections end.
			time.Sleep(acceptPause)
		case serving.Load() < maxConnections:
			serving.Add(1)
			served.Go(func() { p.handle(conn, serve, &serving) })
		case refusing.Load() < maxRefusing:
			refusing.Add(1)
			if p.config.OnLimit != nil {
				warn.Do(func() { p.config.OnLimit(tooManyConnections()) })
			}
			go p.handle(conn, refuse, &refusing)
		default:
			_ = conn.Close()
		}
	}
}

func (p *Proxy) handle(conn net.Conn, serve func(*stream), count *atomic.Int32) {
	defer p.track(conn)()
	defer count.Add(-1)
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
