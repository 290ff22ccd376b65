package proxy

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/control"
)

// The client's connect blocks until it is answered, even on a socket that should
// not. So past these limits such a one is told of success, and a later failure is a reset.
const (
	firstAnswerLimit = 2 * time.Second
	againAnswerLimit = 5 * time.Millisecond // for a target that was reached before
	// askedAnswerLimit counts from the question, and holds for a blocking socket too. It is long
	// because clients give a TLS handshake 10 seconds, which begin at the answer.
	askedAnswerLimit = 15 * time.Second
	maxRecentTargets = 1024
)

// ServeRedirected serves the connections that PID 1 redirects to l, as
// [control.Redirect] describes, until l or p is closed.
func (p *Proxy) ServeRedirected(l net.Listener) {
	p.accept(l, p.serveRedirected, func(client *stream) {
		answerConnect(client, syscall.EMFILE)
		client.linger()
	})
}

func (p *Proxy) serveRedirected(client *stream) {
	client.setReadTimeout(p.headTimeout)
	var asked struct {
		Port   uint16
		Blocks bool
	}
	if binary.Read(client.in, binary.BigEndian, &asked) != nil || asked.Port == 0 {
		return
	}
	spellings := p.namesOf(hostrule.Target{Host: hostrule.AddrHost(addrPort(client.conn.LocalAddr()).Addr()), Port: asked.Port})
	target := decisive(p.currentRules(), spellings)
	if _, isAddr := spellings[0].Host.Addr(); asked.Port == control.DNSPort && isAddr && !p.currentRules().Lists(target) {
		answerConnect(client, 0)
		p.dns.ServeStream(client.in, client.conn, func() { client.setReadTimeout(idleTimeout) })
		return
	}

	var answer sync.Once
	answeredEarly, limit := false, firstAnswerLimit
	if p.reached.has(target) && p.currentRules().Check(target) == nil {
		limit = againAnswerLimit
	}
	if asked.Blocks {
		limit = math.MaxInt64
	}
	early := time.AfterFunc(limit, func() { answer.Do(func() { answeredEarly = true; answerConnect(client, 0) }) })
	server, err := p.connectOrWait(spellings, rawTCP, func(since time.Time) { early.Reset(askedAnswerLimit - time.Since(since)) })
	early.Stop()
	p.reached.set(target, err == nil)
	answer.Do(func() { answerConnect(client, errnoOf(err)) })
	if err == nil {
		defer server.close()
		p.relay(client, server, spellings)
	} else if answeredEarly {
		client.resetOnClose()
	}
}

func answerConnect(client *stream, errno syscall.Errno) {
	_ = client.send(string([]byte{byte(errno)})) // If it has gone, the next read says so.
}

func errnoOf(err error) syscall.Errno {
	errno := syscall.EHOSTUNREACH
	switch {
	case err == nil:
		return 0
	case hasStatus(err, http.StatusForbidden):
		return syscall.EACCES
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return syscall.ETIMEDOUT
	default:
		errors.As(err, &errno)
		return errno
	}
}

// recentTargets are those whose last connection succeeded.
type recentTargets struct {
	mu      sync.Mutex
	targets map[hostrule.Target]bool
}

func (r *recentTargets) has(t hostrule.Target) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.targets[t]
}

func (r *recentTargets) set(t hostrule.Target, reached bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.targets == nil || len(r.targets) >= maxRecentTargets {
		r.targets = map[hostrule.Target]bool{}
	}
	r.targets[t] = reached
}
