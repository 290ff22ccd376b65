package secret

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/fault"
)

// These bound the memory of responses that clients do not read.
const (
	maxInFlight  = 512
	streamWindow = 1 << 20
	// A large download gets a large buffer, while few requests are open.
	largeBody, largeBuffer, maxLarge = 8 << 20, 512 << 10, 8
)

// forwarder passes the requests of one client connection to the real server.
type forwarder struct {
	set    *Set
	link   Link
	secure *hostrule.Target // whom the client's TLS was for; nil if it has none

	transport func(http2 bool) *http.Transport
	close     func()
}

func (s *Set) newForwarder(link Link, secure *hostrule.Target) *forwarder {
	f := &forwarder{set: s, link: link, secure: secure}
	http1, http2 := f.newTransport(protocols(true, false)), f.newTransport(protocols(secure != nil, true))
	f.transport = func(wantsHTTP2 bool) *http.Transport {
		if wantsHTTP2 {
			return http2
		}
		return http1
	}
	f.close = func() {
		http1.CloseIdleConnections()
		http2.CloseIdleConnections()
	}
	return f
}

var errPlain = errors.New("plain HTTP would show it on the network; use https")

func (f *forwarder) newTransport(speaks *http.Protocols) *http.Transport {
	return &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			conn, onLoopback, err := f.link.Dial()
			if err != nil {
				return nil, err
			} else if f.secure == nil && !onLoopback { // The name may resolve differently each time.
				return nil, errors.Join(errPlain, conn.Close())
			}
			return readAhead(conn), nil
		},
		TLSClientConfig: &tls.Config{RootCAs: f.set.roots.verify}, TLSHandshakeTimeout: handshakeTimeout,
		Protocols: speaks, DisableCompression: true, MaxResponseHeaderBytes: 4 * maxHeadBytes,
		IdleConnTimeout: idleTimeout, ExpectContinueTimeout: headTimeout / 10,
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: streamWindow},
	}
}

func (f *forwarder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer f.set.inFlight.Add(-1)
	if f.set.inFlight.Add(1) > maxInFlight {
		refuse(w, http.StatusServiceUnavailable, fmt.Sprintf("%d requests to the hosts of secrets are open already", maxInFlight))
		return
	}
	scheme, usualPort, target := "http", ":80", f.link.meant((&url.URL{Host: r.Host}).Hostname())
	if f.secure != nil {
		scheme, usualPort, target = "https", ":443", *f.secure
	}
	sent, swapped := swap(r.Header, f.set.at(target, f.link.Spellings[0]))
	limitAnswer(r.Header, swapped)
	out := newResponseWriter(w, slices.Concat(sent, f.set.forms), &f.set.holdAll)
	defer out.abandon()
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 always is.

	(&httputil.ReverseProxy{
		Rewrite: func(pr *httputil.ProxyRequest) {
			// The target replaces Host, or a shared server would hand the value to another of its sites.
			pr.Out.URL = &url.URL{Scheme: scheme, Host: target.String(), Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery, ForceQuery: r.URL.ForceQuery}
			pr.Out.Host = strings.TrimSuffix(target.String(), usualPort)
			pr.Out.URL.Opaque = rawPath(r.URL)
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				pr.Out.Header[name] = r.Header[name] // They are the client's own business.
			}
		},
		Transport: f.transport(r.ProtoMajor == 2), BufferPool: &buffers, ErrorLog: silentLog(),
		ModifyResponse: func(resp *http.Response) error {
			if resp.ContentLength >= largeBody && f.set.inFlight.Load() <= maxLarge {
				out.gatherUpTo(largeBuffer)
			}
			return out.prepare(resp, swapped)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
				f.set.Withheld(target, out.forms.redactText(err.Error()))
			}
			refuse(w, http.StatusBadGateway, out.forms.redactText(fmt.Sprintf("the request to %s failed: %v", target, err)))
		},
	}).ServeHTTP(out, r)
	if out.finish(); r.ProtoMajor == 1 && r.ContentLength != 0 && r.Header["Upgrade"] == nil {
		out.Flush()
		endUpload(w, r)
	}
}

// uploadWait is how long the rest of an upload may take once it has been answered.
const uploadWait = 500 * time.Millisecond

// endUpload reads that rest, which in full duplex nothing else does. The client
// may not send it before the answer has ended, and then the connection ends too.
func endUpload(w http.ResponseWriter, r *http.Request) {
	conn := http.NewResponseController(w)
	_ = conn.SetReadDeadline(time.Now().Add(uploadWait)) // If that fails, so does the read.
	if r.Body.Close() != nil {
		r.Context().Value(http.ServerContextKey).(*http.Server).SetKeepAlivesEnabled(false)
	} else {
		_ = conn.SetReadDeadline(time.Time{})
	}
}

func refuse(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fault.Say(w, why)
}

// rawPath keeps a path as the client wrote it. From one with a character such as |, net/http would write %2F as /.
func rawPath(u *url.URL) (opaque string) {
	if strings.HasPrefix(u.RawPath, "/") && !strings.HasPrefix(u.RawPath, "//") { // Anything else would name a host.
		return u.RawPath
	}
	return ""
}

// swap puts the values in place of their stand-ins. It returns the forms that only this request has.
func swap(header http.Header, secrets []*secret) (sent forms, swapped bool) {
	var pairs []string
	for _, s := range secrets {
		pairs = append(pairs, s.standIn, s.value)
	}
	replacer := strings.NewReplacer(pairs...)
	for _, values := range header {
		for i, before := range values {
			values[i] = replacer.Replace(before)
			// Not only in Authorization: registries and proxies have fields of their own for it.
			if scheme, token, _ := strings.Cut(before, " "); strings.EqualFold(scheme, "Basic") {
				plain, err := base64.StdEncoding.DecodeString(strings.TrimSpace(token))
				if real := replacer.Replace(string(plain)); err == nil && real != string(plain) {
					encoded := base64.StdEncoding.EncodeToString([]byte(real))
					values[i], sent = scheme+" "+encoded, append(sent, form{real: []byte(encoded), standIn: []byte(token), public: len(encoded)})
				}
			}
			swapped = swapped || values[i] != before
		}
	}
	return sent, swapped
}

// limitAnswer asks for a response in which a value can be recognised.
func limitAnswer(header http.Header, hasSecret bool) {
	takesGzip := strings.Contains(strings.Join(header["Accept-Encoding"], ","), "gzip")
	if header.Set("Accept-Encoding", "identity"); takesGzip {
		header.Set("Accept-Encoding", "gzip")
	}
	header.Del("Sec-WebSocket-Extensions")
	if header["Grpc-Accept-Encoding"] != nil {
		header.Set("Grpc-Accept-Encoding", "identity")
	}
	if len(header["Upgrade"]) != 1 || !strings.EqualFold(header.Get("Upgrade"), "websocket") || !httpguts.HeaderValuesContainsToken(header["Connection"], "upgrade") {
		header.Del("Upgrade")
	}
	if hasSecret { // An echo could be fetched a few bytes at a time.
		header.Del("Range")
		header.Del("Request-Range")
	}
}

const bufferSize = 64 << 10

var buffers bufferPool

type bufferPool struct{ free sync.Pool }

func (p *bufferPool) Get() []byte {
	if buffer, ok := p.free.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (p *bufferPool) Put(buffer []byte) { p.free.Put((*[bufferSize]byte)(buffer)) }
