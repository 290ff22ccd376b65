package proxy

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"time"

	"github.com/airlock/airlock/outer/internal/network/secret"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// relay joins a client to the server that it asked for. spellings are what the
// client may call that server, as from [Proxy.namesOf].
func (p *Proxy) relay(client *stream, server *serverConn, spellings []hostrule.Target) {
	rules := p.currentRules()
	spellings = slices.DeleteFunc(slices.Clone(spellings), func(t hostrule.Target) bool { return rules.Denied(t) != nil })
	if slices.ContainsFunc(spellings, p.config.Secrets.Covers) && clientSpeaksFirst(client, server.stream) {
		opening, _ := client.in.Peek(client.in.Buffered())
		link := p.link(client, server, spellings)
		switch {
		case secret.IsTLS(opening):
			read, served := p.config.Secrets.ServeTLS(link)
			if _, err := server.conn.Write(read); served || err != nil {
				return
			}
		case secret.IsHTTP(opening) && p.takesPlainSecret(server, spellings...):
			p.config.Secrets.ServeHTTP(link)
			return
		}
	}
	tunnel(client, server.stream)
}

// clientSpeaksFirst waits for either side. A protocol in which the server begins has no HTTP in it.
func clientSpeaksFirst(client, server *stream) bool {
	client.clearReadTimeout()
	server.clearReadTimeout()
	heard := make(chan struct{})
	go func() {
		if _, err := server.in.Peek(1); err != nil || greets(server) {
			client.setReadTimeout(0)
		}
		close(heard)
	}()
	_, _ = client.in.Peek(1)
	server.setReadTimeout(0)
	<-heard
	client.clearReadTimeout()
	server.clearReadTimeout()
	return client.in.Buffered() > 0 && !greets(server)
}

// greets reports whether the server has sent anything but HTTP/2's settings, for which it need not wait.
func greets(server *stream) bool {
	const settingsFrame = 4
	sent, _ := server.in.Peek(server.in.Buffered())
	return len(sent) > 0 && (len(sent) < 4 || sent[0] != 0 || sent[1] != 0 || sent[3] != settingsFrame)
}

// takesPlainSecret reports whether a secret is to go to the server without TLS.
func (p *Proxy) takesPlainSecret(server *serverConn, spellings ...hostrule.Target) bool {
	i := slices.IndexFunc(spellings, p.config.Secrets.Covers)
	if i >= 0 && !server.peer().Addr().IsLoopback() {
		p.config.Secrets.Withheld(spellings[i], "plain HTTP would show it on the network; use https")
		return false
	}
	return i >= 0
}

// interceptRequest serves one plain request, whose head has been read.
func (p *Proxy) interceptRequest(client *stream, server *serverConn, target hostrule.Target, req *http.Request) {
	req.RequestURI = req.URL.RequestURI()
	head, _ := httputil.DumpRequest(req, false) // Without the body it does no I/O.
	link := p.link(client, server, []hostrule.Target{target})
	link.Client = &streamConn{client.conn, io.MultiReader(bytes.NewReader(head), client.in), func() {}}
	link.OneRequest = true // The next may be for another target.
	p.config.Secrets.ServeHTTP(link)
}

// maxUnused is how long a server surely keeps a connection on which nothing was said.
const maxUnused = time.Second

var errPublished = errors.New("the server there is the sandbox's own, by --publish")

func (p *Proxy) link(client *stream, first *serverConn, spellings []hostrule.Target) secret.Link {
	unused := make(chan *serverConn, 1)
	unused <- first
	dialled := time.Now()
	dial := func() (_ net.Conn, onLoopback bool, err error) {
		var server *serverConn
		select {
		case server = <-unused:
			if time.Since(dialled) > maxUnused {
				server.close()
				server = nil
			}
		default:
		}
		if server == nil {
			if server, err = first.redial(); err != nil {
				return nil, false, err
			}
		}
		peer := server.peer()
		onLoopback = peer.Addr().IsLoopback()
		if _, published := p.published.Load(peer.Port()); published && (onLoopback || peer.Addr().IsUnspecified()) {
			server.close()
			return nil, false, errPublished
		}
		return &streamConn{server.conn, server.in, server.close}, onLoopback, nil
	}
	return secret.Link{Client: &streamConn{client.conn, client.in, func() {}}, Spellings: spellings, Dial: dial}
}

// streamConn is a stream as a net.Conn.
type streamConn struct {
	net.Conn
	in      io.Reader
	release func()
}

func (c *streamConn) Read(data []byte) (int, error) { return c.in.Read(data) }

func (c *streamConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
