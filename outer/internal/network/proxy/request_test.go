package proxy

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func TestMalformedRequestsReachNothing(t *testing.T) {
	const post = "POST http://a.test/ HTTP/1.1|"
	w := newTestNetwork(t)
	proxy := w.proxy("a.test")
	for text, words := range map[string]string{
		"\x16\x03\x01":                           "HTTP and SOCKS5 only",
		"\x04\x01":                               "HTTP and SOCKS5 only",
		"garbage|":                               "request line",
		"PRI * HTTP/2.0||":                       "request line",
		"GET  http://a.test/ HTTP/1.1||":         "request line",
		"GET / HTTP/1.1|Host: a.test||":          "this is a proxy",
		"GET https://a.test/ HTTP/1.1||":         "use CONNECT",
		"GET http://a.test@b.test/ HTTP/1.1||":   "bad target",
		"GET http://a.test#.b.test/ HTTP/1.1||":  "host name",
		"CONNECT a.test HTTP/1.1||":              "port is missing",
		"CONNECT 0x7f.1:80 HTTP/1.1||":           "ambiguous",
		post + "A: b\rc||":                       "header line",
		post + "Content-Length : 1||":            "NAME: VALUE",
		post + "Content-Length: +1||":            "bad Content-Length",
		post + "Content-Length: 1, 1||":          "bad Content-Length",
		post + "Transfer-Encoding: x, chunked||": "unsupported transfer encoding",

		post + "Content-Length: 1|Content-Length: 2||":  "multiple Content-Length",
		"CONNECT a.test:1 HTTP/1.1|Content-Length: 1||": "cannot have a body",
	} {
		w.client(proxy).say(text).refused(http.StatusBadRequest, words)
	}
	w.client(proxy).say(post+"A: "+strings.Repeat("a", 2*maxHeadBytes)).refused(http.StatusRequestHeaderFieldsTooLarge, "64 KiB")
	w.client(proxy).say(post+strings.Repeat("A: "+strings.Repeat("a", 1000)+"|", 66)).refused(http.StatusRequestHeaderFieldsTooLarge, "64 KiB")
	w.client(proxy).say(post+strings.Repeat("A:|", maxHeadFields+1)).refused(http.StatusRequestHeaderFieldsTooLarge, "256 fields")
	w.client(proxy).say(post+strings.Repeat("A:|", maxHeadFields+1)+"|").refused(http.StatusRequestHeaderFieldsTooLarge, "256 fields")
	expect(w, &w.lookups)
}

func TestHeadAtTheLimitsIsAccepted(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(echo)
	head := crlf("CONNECT " + server + " HTTP/1.1|" + strings.Repeat("A:|", maxHeadFields-1) + "B: ")
	head += strings.Repeat("b", maxHeadBytes-len(head)-len("\r\n\r\n"))
	proxy, lines := w.proxy(server), strings.Repeat("\n", 1000)
	w.client(proxy).say(head + "||" + lines).hear(established).expectEcho(lines)
	w.client(proxy).say(head+"b||").refused(http.StatusRequestHeaderFieldsTooLarge, "64 KiB")
}

// net/http accepts these, though two parsers could read them differently.
func TestAmbiguousRequestsAreSentOnWithOneReading(t *testing.T) {
	for sent, want := range map[string]string{
		"HTTP/1.1\nA: b\n\n":                                         "Content-Length: 0|A: b||",
		"HTTP/1.1|A: b| Content-Length: 1||":                         "Content-Length: 0|A: b Content-Length: 1||",
		"HTTP/1.1|Content-Length: 1|Content-Length: 1||a":            "Content-Length: 1||a",
		"HTTP/1.1|Content-Length: 9|Transfer-Encoding: chunked||0||": "Transfer-Encoding: chunked||0||",
		"HTTP/1.0|Transfer-Encoding: chunked||1|a|0||":               "Content-Length: 0||",
	} {
		w := newTestNetwork(t)
		done := make(chan struct{})
		server := w.server(func(s *peer) {
			defer close(done)
			s.hear("POST / HTTP/1.1|Host: " + s.conn.LocalAddr().String() + "|Connection: close|" + want).say("HTTP/1.1 204 x||")
			if extra := s.rest(); extra != "" {
				t.Errorf("%q: the server also got %q", sent, extra)
			}
		})
		w.client(w.proxy(server)).say("POST http://" + server + "/ " + sent).hear("HTTP/1.1 204")
		<-done
	}
}

// recorder is a network in which every name is one ordinary address. Its
// servers record what they are sent, and answer 204.
type recorder struct {
	dials []string
	conns []*memoryConn
}

func (*recorder) ownAddrs() ([]netip.Addr, error) { return nil, nil }

func (*recorder) listedNames(context.Context, netip.Addr) []string { return nil }

func (*recorder) listedAddrs(context.Context, string) []netip.Addr { return nil }

func (*recorder) searchDomains() []string { return nil }

func (*recorder) lookup(context.Context, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("192.0.2.1")}, nil
}

func (r *recorder) dial(_ context.Context, address string) (net.Conn, error) {
	conn := &memoryConn{input: strings.NewReader(crlf("HTTP/1.1 204 x||"))}
	r.dials, r.conns = append(r.dials, address), append(r.conns, conn)
	return conn, nil
}

// memoryConn never blocks.
type memoryConn struct {
	net.Conn
	input  io.Reader
	output bytes.Buffer
}

func (c *memoryConn) Read(data []byte) (int, error)  { return c.input.Read(data) }
func (c *memoryConn) Write(data []byte) (int, error) { return c.output.Write(data) }
func (*memoryConn) Close() error                     { return nil }
func (*memoryConn) SetDeadline(time.Time) error      { return nil }
func (*memoryConn) SetReadDeadline(time.Time) error  { return nil }

// FuzzClient sends any bytes to a proxy that allows two ports of a.test. Nothing
// else may be dialled, and outside a tunnel a server gets one request, for its own name.
func FuzzClient(f *testing.F) {
	f.Add(crlf("POST http://A.test/a?b HTTP/1.1|Host: b|Content-Length: 3|Connection: x|X: y||abcGET http://b.test/ HTTP/1.1||"))
	f.Add(crlf("PUT http://a.test HTTP/1.1|Transfer-Encoding: chunked||1|a|0|Host: b||GET http://a.test//b HTTP/1.0||"))
	f.Add(crlf("GET http://a.test/ HTTP/1.1|" + upgrade))
	f.Add(crlf("CONNECT a.test:443 HTTP/1.0||data"))
	f.Add("\x05\x01\x00\x05\x01\x00\x03\x06a.test\x01\xbbdata")
	f.Fuzz(func(t *testing.T, text string) {
		p, outside := newTestNetwork(t).newProxy(settings{Allow: []string{"a.test:80", "a.test:443"}}), &recorder{}
		p.network = outside
		client := &memoryConn{input: strings.NewReader(text)}
		p.serveClient(newStream(client))
		tunnelled := strings.Contains(text, "CONNECT") || strings.HasPrefix(text, "\x05")
		for i, conn := range outside.conns {
			if address := outside.dials[i]; address != "192.0.2.1:80" && address != "192.0.2.1:443" {
				t.Fatalf("dialled %s", address)
			}
			if tunnelled && i == len(outside.conns)-1 {
				break
			}
			sent := conn.output.String()
			in := bufio.NewReader(&conn.output)
			req, err := http.ReadRequest(in)
			if err != nil || strings.TrimSuffix(req.Host, ":443") != "a.test" {
				t.Fatalf("the server got %q: %v", sent, err)
			}
			if _, err := io.Copy(io.Discard, req.Body); err == nil && in.Buffered()+conn.output.Len() > 0 {
				t.Fatalf("the server got more than one request: %q", sent)
			}
		}
	})
}

func TestPathsAreSentOnAsWritten(t *testing.T) {
	for _, path := range []string{"/a%2Fb", "/a%2Fb^c", "/@scope%2fname{1}?q=%2F"} {
		w := newTestNetwork(t)
		server := w.server(func(s *peer) { s.hear("GET " + path + " HTTP/1.1|").say("HTTP/1.1 204 x||").rest() })
		w.client(w.proxy(server)).say("GET http://" + server + path + " HTTP/1.1||").hear("HTTP/1.1 204")
	}
}
