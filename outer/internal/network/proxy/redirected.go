package proxy

import (
	"encoding/binary"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/control"
)

// The client's connect blocks until it is answered, even on a socket that should
// not. So past these limits it is told of success, and a later failure is a reset.
const (
	firstAnswerLimit = 2 * time.Second
	againAnswerLimit = 5 * time.Millisecond // for a target that was reached before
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
	var port uint16
	if binary.Read(client.in, binary.BigEndian, &port) != nil || port == 0 {
		return
	}
	spellings := p.namesOf(hostrule.Target{Host: hostrule.AddrHost(addrPort(client.conn.LocalAddr()).Addr()), Port: port})
	target := p.decisive(spellings)
	if _, isAddr := spellings[0].Host.Addr(); port == control.DNSPort && isAddr && !p.currentRules().Lists(target) {
		answerConnect(client, 0)
		client.setReadTimeout(idleTimeout)
		p.dns.ServeStream(client.in, client.conn)
		return
	}

	var answer sync.Once
	answeredEarly, limit := false, firstAnswerLimit
	if p.reached.has(target) && p.currentRules().Check(target) == nil {
		limit = againAnswerLimit
	}
	early := time.AfterFunc(limit, func() { answer.Do(func() { answeredEarly = true; answerConnect(client, 0) }) })
	server, err := p.connect(target, rawTCP)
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
	default:
		errors.As(err, &errno)
		return errno
	}
}

// namesOf returns what a client that connects to t may have meant: first the
// name for which the address was made up, or else t itself and its names in /etc/hosts.
func (p *Proxy) namesOf(t hostrule.Target) []hostrule.Target {
	spellings := []hostrule.Target{p.named(t)}
	if addr, isAddr := spellings[0].Host.Addr(); isAddr {
		for _, name := range p.network.listedNames(p.ctx, addr) {
			if listed, err := hostrule.NewTarget(name, t.Port); err == nil {
				spellings = append(spellings, listed)
			}
		}
	}
	return spellings
}

// decisive returns the spelling of a target by which the rules judge it: one that is
// allowed, or else one that is denied, or else the one that its user would know it by.
func (p *Proxy) decisive(spellings []hostrule.Target) hostrule.Target {
	rules := p.currentRules()
	allowed := func(t hostrule.Target) bool { return rules.Lists(t) && rules.Denied(t) == nil }
	denied := func(t hostrule.Target) bool { return rules.Denied(t) != nil }
	for _, decides := range []func(hostrule.Target) bool{allowed, denied} {
		if i := slices.IndexFunc(spellings, decides); i >= 0 {
			return spellings[i]
		}
	}
	if len(spellings) > 1 && !spellings[0].Host.IsLocalhost() {
		return spellings[1]
	}
	return spellings[0]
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
