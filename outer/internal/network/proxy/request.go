package proxy

import (
	"bufio"
	"strings"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

const (
	http10 = "HTTP/1.0"
	http11 = "HTTP/1.1"

	methodConnect = "CONNECT"
)

// request is the head of a client's request.
type request struct {
	method  string
	target  hostrule.Target // from the request line; the Host field is ignored
	path    string          // with the query; starts with a slash
	version string
	fields  fields
	body    framing
}

func readRequest(in *bufio.Reader) (*request, error) {
	lines := lineReader{in: in}
	line, err := lines.line()
	if err == nil && line == "" { // Some clients send a spare CRLF after a body.
		line, err = lines.line()
	}
	if err != nil {
		return nil, err
	}
	r, err := parseRequestLine(line)
	if err != nil {
		return nil, err
	}
	if r.fields, err = lines.fields(); err != nil {
		return nil, err
	}
	if r.body, err = readFraming(r.version, r.fields); err != nil {
		return nil, err
	}
	if r.method == methodConnect && r.hasBody() {
		return nil, malformed("CONNECT cannot have a body")
	}
	return r, nil
}

func parseRequestLine(line string) (*request, error) {
	method, rest, _ := strings.Cut(line, " ")
	uri, version, _ := strings.Cut(rest, " ")
	if !isToken(method) || strings.Contains(uri, "\t") || (version != http10 && version != http11) {
		return nil, malformed("the request line is not METHOD TARGET HTTP/1.1")
	}
	r := &request{method: method, version: version}
	authority, defaultPort := uri, uint16(0)
	if method != methodConnect {
		scheme, rest, _ := strings.Cut(uri, "://")
		if !strings.EqualFold(scheme, "http") {
			return nil, malformed("this is a proxy: ask for an http:// URL, or use CONNECT for anything else")
		}
		end := strings.IndexAny(rest+"/", "/?")
		authority, defaultPort = rest[:end], 80
		r.path = "/" + strings.TrimPrefix(rest[end:], "/")
	}
	var err error
	if r.target, err = hostrule.ParseTarget(authority, defaultPort); err != nil {
		return nil, malformed("bad target: %v", err)
	}
	return r, nil
}

func (r *request) hasBody() bool { return r.body > 0 || r.body == chunked }

func (r *request) traffic() traffic {
	switch {
	case r.method == methodConnect:
		return opaque
	case r.version == http11 && !r.hasBody() && r.fields.upgrade() != nil:
		return upgrading
	default:
		return plainHTTP
	}
}

func (r *request) keepsAlive() bool {
	return r.version == http11 && !r.fields.lists("Connection", "close") && !r.fields.lists("Proxy-Connection", "close")
}

// head is the request as it is sent on, to the server or else to relay.
func (r *request) head(relay *upstream) string {
	host := strings.TrimSuffix(r.target.String(), ":80")
	// A connection carries one request, so nothing unchecked can follow it.
	hop := fields{{"Connection", "close"}}
	if r.traffic() == upgrading {
		hop = r.fields.upgrade()
	}
	uri := r.path
	if relay != nil {
		uri = "http://" + host + r.path
		hop = append(hop, relay.authorization()...)
	}
	return formatHead(r.method+" "+uri+" "+r.version, fields{{"Host", host}}, r.fields.endToEnd(), r.body.fields(), hop)
}
