package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	socks "golang.org/x/net/proxy"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// upstream is a proxy that the host's environment names.
type upstream struct {
	variable string
	invalid  error // reported on use: going direct instead would bypass the proxy

	url     *url.URL
	address string
}

// upstreamError says what is wrong with an upstream proxy. It is the only kind
// of cause that a client is told, and is never built from the proxy's URL or
// from text that the proxy sent: either may hold the credentials.
type upstreamError string

const (
	errURL         upstreamError = "is not a valid URL; special characters in a password need percent-encoding"
	errScheme      upstreamError = "is not an http://, https://, socks5:// or socks5h:// URL"
	errUnreachable upstreamError = "could not be reached"
	errTLS         upstreamError = "failed the TLS handshake, or has a certificate that this host does not trust"
	errProtocol    upstreamError = "gave no valid answer"
	errCredentials upstreamError = "did not accept the credentials, or wants some"
)

func (e upstreamError) Error() string { return string(e) }

func (u *upstream) failed(err error) error {
	cause, ok := err.(upstreamError) //nolint:errorlint // A wrapper's text is not known to be safe.
	if !ok {
		cause = errProtocol
	}
	return badGateway("the proxy in the host's %s %s", u.variable, cause)
}

// readUpstream returns nil if the variable is not set.
func readUpstream(env environ.List, variable string) *upstream {
	variable, text := getenvEitherCase(env, variable)
	if text == "" {
		return nil
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := url.Parse(text)
	// An @ after the host means that part of a password was taken for the host.
	if err != nil || parsed.Hostname() == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return &upstream{variable: variable, invalid: errURL}
	}
	port, ok := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[parsed.Scheme]
	if !ok {
		return &upstream{variable: variable, invalid: errScheme}
	}
	return &upstream{variable: variable, url: parsed, address: net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), port))}
}

// handshake readies a new connection to the proxy for traffic to target. It sends
// the name, not an address, because such proxies have their own rules about names.
func (u *upstream) handshake(ctx context.Context, server *serverConn, target hostrule.Target, kind traffic) error {
	switch u.url.Scheme {
	case "socks5", "socks5h":
		return u.socksConnect(server.conn, target)
	case "https":
		secure := tls.Client(server.conn, &tls.Config{ServerName: u.url.Hostname()})
		if secure.HandshakeContext(ctx) != nil {
			return errTLS
		}
		server.stream = newStream(secure)
	}
	if kind == plainHTTP {
		server.relay = u
		return nil
	}
	// An upgrade is tunnelled too. Otherwise a false "101" from the server
	// could leave the client talking to the upstream proxy unchecked.
	return u.httpConnect(server.stream, target)
}

func (u *upstream) httpConnect(s *stream, target hostrule.Target) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: target.String()}, Header: http.Header{"User-Agent": nil}}
	u.authorize(req.Header)
	if err := req.Write(s.conn); err != nil {
		return err
	}
	switch resp, err := readResponse(s, req); { //nolint:bodyclose // What follows the head is the tunnel.
	case err != nil:
		return err
	case resp.StatusCode == http.StatusProxyAuthRequired:
		return errCredentials
	case resp.StatusCode/100 != 2:
		return upstreamError(fmt.Sprintf("refused %s with status %d", target, resp.StatusCode))
	default:
		return nil
	}
}

func (u *upstream) socksConnect(conn net.Conn, target hostrule.Target) error {
	dialer, err := socks.FromURL(u.url, openConn{conn})
	if err != nil {
		return err
	}
	if _, err = dialer.Dial("tcp", target.String()); err == nil {
		return nil
	}
	// The outer error names the proxy, as does an inner one from the socket. The rest are fixed texts.
	cause := errors.Unwrap(err)
	if _, fromSocket := errors.AsType[net.Error](cause); fromSocket {
		return errProtocol
	}
	return upstreamError(fmt.Sprintf("refused %s: %v", target, cause))
}

// openConn is a dialer that returns a connection which is already open.
type openConn struct{ conn net.Conn }

func (o openConn) Dial(_, _ string) (net.Conn, error) { return o.conn, nil }

func (u *upstream) hasCredentials() bool { return u != nil && u.url.User != nil }

func (u *upstream) token() string {
	password, _ := u.url.User.Password()
	return base64.StdEncoding.EncodeToString([]byte(u.url.User.Username() + ":" + password))
}

func (u *upstream) authorize(header http.Header) {
	if u.hasCredentials() {
		header.Set("Proxy-Authorization", "Basic "+u.token())
	}
}

// redact returns an error response with a note in place of its body. A proxy's
// error pages may quote the request, credentials and all, and cannot be told
// from the server's own.
func (u *upstream) redact(resp *http.Response) string {
	const note = "airlock: this error's body is withheld: it may quote the credentials of the host's proxy\n"
	removeHopByHop(resp.Header)
	maps.DeleteFunc(resp.Header, func(name string, values []string) bool {
		return strings.HasPrefix(name, "Content-") || strings.Contains(strings.Join(values, " "), u.token())
	})
	return textResponse(resp.StatusCode, "Error", resp.Header, note)
}
