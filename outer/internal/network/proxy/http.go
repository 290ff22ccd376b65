package proxy

import (
	"errors"
	"net/http"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// serveHTTP handles a client's requests one after another, and checks each.
//
// It is not an http.Server, which cannot answer 408 or say what is wrong with a
// head, and which takes a client's half-close for the end of its request.
func (p *Proxy) serveHTTP(client *stream) {
	for {
		keepAlive, err := p.serveRequest(client)
		if err != nil {
			sendFailure(client, err)
		}
		if !keepAlive {
			return
		}
		client.setReadTimeout(idleTimeout)
		if _, err := client.in.Peek(1); err != nil {
			return
		}
		client.setReadTimeout(p.headTimeout)
		if next, _ := client.in.Peek(2); string(next) == "\r\n" { // Some clients add one to a body.
			_, _ = client.in.Discard(2)
		}
	}
}

// serveRequest returns an error only while the client still awaits a response.
func (p *Proxy) serveRequest(client *stream) (keepAlive bool, err error) {
	req, err := p.readRequest(client)
	if err != nil {
		return false, err
	}
	target, err := requestTarget(req)
	if err != nil {
		return false, err
	}
	spellings := p.namesOf(target)
	target = spellings[0]
	server, err := p.connect(spellings, requestTraffic(req))
	if err != nil {
		return false, err
	}
	defer server.close()
	switch {
	case req.Method == http.MethodConnect:
		if client.send(responseHead(http.StatusOK, "Connection established", nil)) == nil {
			p.relay(client, server, []hostrule.Target{target})
		}
	case p.takesPlainSecret(server, target):
		p.interceptRequest(client, server, target, req)
	default:
		return (&exchange{client: client, server: server, target: target, req: req}).run()
	}
	return false, nil
}

func (p *Proxy) readRequest(client *stream) (*http.Request, error) {
	req, err := readHead(client, http.ReadRequest)
	switch {
	case hasStatus(err, http.StatusRequestHeaderFieldsTooLarge):
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, failf(http.StatusRequestTimeout, "the headers took over the limit of %v", p.headTimeout)
	case err != nil:
		return nil, badRequest("bad request line or header: %v", err)
	case req.ProtoMajor != 1:
		return nil, badRequest("the request line is not METHOD TARGET HTTP/1.1")
	case req.Method == http.MethodConnect && req.ContentLength != 0:
		return nil, badRequest("CONNECT cannot have a body")
	}
	fields := 0
	for name, values := range req.Header {
		if !httpguts.ValidHeaderFieldName(name) { // The parser allows a space before the colon.
			return nil, badRequest("a header line is not NAME: VALUE")
		}
		fields += len(values)
	}
	if fields > maxHeadFields {
		return nil, headTooLarge(maxHeadFields, "fields")
	}
	client.clearReadTimeout()
	return req, nil
}

// requestTarget reads the target from the request line. The Host field is ignored.
func requestTarget(req *http.Request) (hostrule.Target, error) {
	authority, defaultPort := req.URL.Host, uint16(80)
	switch {
	case req.Method == http.MethodConnect:
		authority, defaultPort = req.RequestURI, 0
	case req.URL.Scheme != "http" || req.URL.Opaque != "":
		return hostrule.Target{}, badRequest("this is a proxy: ask for an http:// URL, or use CONNECT for anything else")
	case req.URL.User != nil:
		return hostrule.Target{}, badRequest("bad target: it has a user name")
	}
	target, err := hostrule.ParseTarget(authority, defaultPort)
	if err != nil {
		return hostrule.Target{}, badRequest("bad target: %v", err)
	}
	return target, nil
}

func requestTraffic(req *http.Request) traffic {
	switch {
	case req.Method == http.MethodConnect:
		return rawTCP
	case req.ProtoAtLeast(1, 1) && req.ContentLength == 0 && upgradeFields(req.Header) != nil:
		return httpUpgrade
	default:
		return plainHTTP
	}
}

func wantsKeepAlive(req *http.Request) bool {
	return req.ProtoAtLeast(1, 1) && !req.Close && !strings.EqualFold(req.Header.Get("Proxy-Connection"), "close")
}
