package secret

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

const (
	headTimeout      = 10 * time.Second // for the handshake, and for each head
	handshakeTimeout = 30 * time.Second // with the real server
	idleTimeout      = 2 * time.Minute
	maxHeadBytes     = 64 << 10
)

// Link is a client's connection to a target that has a secret.
type Link struct {
	Client net.Conn
	// Spellings has the target, and then any other names that the host gives its address.
	Spellings []hostrule.Target
	// Dial connects to the target, under the sandbox's rules.
	Dial func() (_ net.Conn, onLoopback bool, _ error)
	// OneRequest ends the connection after the first.
	OneRequest bool
}

// meant returns the one of the spellings that the client says it wants, or else the first.
func (l Link) meant(claimed string) hostrule.Target {
	host, _ := hostrule.ParseHost(claimed)
	return l.Spellings[max(0, slices.IndexFunc(l.Spellings, func(t hostrule.Target) bool { return t.Host == host }))]
}

// IsTLS reports whether a client's first bytes begin a handshake.
func IsTLS(opening []byte) bool { return bytes.HasPrefix(opening, []byte{22}) }

// IsHTTP reports whether a client's first bytes begin a request, in either version.
func IsHTTP(opening []byte) bool {
	method, target, _ := bytes.Cut(opening, []byte(" "))
	line, _, whole := bytes.Cut(target, []byte("\n"))
	return len(method) > 0 && len(bytes.Trim(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")) == 0 &&
		(bytes.Contains(line, []byte(" HTTP/")) || !whole && bytes.HasPrefix(line, []byte("/")))
}

// ServeHTTP serves a client that speaks HTTP without TLS, until it has finished.
func (s *Set) ServeHTTP(link Link) { s.serve(link.Client, s.newForwarder(link, nil)) }

// ServeTLS serves a client that has begun a handshake, until it has finished. If
// the client wants another name or protocol, it only returns what it has read.
func (s *Set) ServeTLS(link Link) (read []byte, served bool) {
	_ = link.Client.SetReadDeadline(time.Now().Add(headTimeout)) // If that fails, so does the read.
	hello, read := readHello(link.Client)
	if hello == nil {
		return read, false
	}
	target := link.meant(hello.ServerName)
	isHTTP := func(protocol string) bool { return protocol == "h2" || strings.HasPrefix(protocol, "http/1.") }
	if len(s.at(target, link.Spellings[0])) == 0 || len(hello.SupportedProtos) > 0 && !slices.ContainsFunc(hello.SupportedProtos, isHTTP) {
		return read, false
	}
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.authority.certify(target.Host) }}
	config.NextProtos = []string{"h2", "http/1.1", "http/1.0"}
	batched := newWriteBehind(replay{link.Client, io.MultiReader(bytes.NewReader(read), link.Client), link.Client})
	defer batched.Close()
	client := tls.Server(batched, config)
	if err := client.Handshake(); err != nil {
		if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "remote error" {
			s.Withheld(target, "the client did not accept the proxy's certificate; have it trust "+BundlePath)
		}
		return nil, true
	}
	_ = link.Client.SetReadDeadline(time.Time{})
	if len(hello.SupportedProtos) > 0 {
		s.serve(client, s.newForwarder(link, &target))
	} else {
		s.serveUnannounced(client, link, target)
	}
	return nil, true
}

// replay is a connection with other ends.
type replay struct {
	net.Conn
	in  io.Reader
	out io.Writer
}

func (r replay) Read(data []byte) (int, error) { return r.in.Read(data) }

func (r replay) Write(data []byte) (int, error) { return r.out.Write(data) }

// readHello has crypto/tls parse the ClientHello, and answers nothing.
func readHello(client net.Conn) (hello *tls.ClientHelloInfo, read []byte) {
	var copied bytes.Buffer
	stop := func(info *tls.ClientHelloInfo) (*tls.Config, error) {
		hello = info
		return nil, io.EOF
	}
	_ = tls.Server(replay{client, io.TeeReader(client, &copied), io.Discard}, &tls.Config{GetConfigForClient: stop}).Handshake()
	return hello, copied.Bytes()
}

// serve runs an http.Server on one connection, and returns when that and its requests have ended.
func (s *Set) serve(client net.Conn, f *forwarder) {
	defer f.close()
	l := &oneConn{next: client, done: make(chan struct{})}
	finish := sync.OnceFunc(func() { close(l.done) })
	var hijacked atomic.Bool
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer func() {
				if hijacked.Load() {
					finish()
				}
			}()
			f.ServeHTTP(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if hijacked.Store(state == http.StateHijacked); state == http.StateClosed {
				finish()
			}
		},
		ReadHeaderTimeout: headTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeadBytes,
		Protocols: protocols(true, true), DisableGeneralOptionsHandler: true, ErrorLog: silentLog(),
	}
	server.SetKeepAlivesEnabled(!f.link.OneRequest)
	_ = server.Serve(l) // It always ends with the listener's error.
}

func protocols(http1, http2 bool) *http.Protocols {
	p := new(http.Protocols)
	p.SetHTTP1(http1)
	p.SetHTTP2(http2)
	p.SetUnencryptedHTTP2(http2)
	return p
}

// silentLog is for net/http, whose messages may quote a server's bytes.
func silentLog() *log.Logger { return log.New(io.Discard, "", 0) }

// oneConn is a listener with one connection.
type oneConn struct {
	next net.Conn
	done chan struct{}
}

func (l *oneConn) Accept() (net.Conn, error) {
	if conn := l.next; conn != nil {
		l.next = nil
		return conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (*oneConn) Close() error { return nil }

func (*oneConn) Addr() net.Addr { return &net.TCPAddr{} }
