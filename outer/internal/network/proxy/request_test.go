package proxy

import (
	"net/http"
	"strings"
	"testing"
)

func TestMalformedRequestsReachNothing(t *testing.T) {
	const post = "POST http://a.test/ HTTP/1.1|"
	w := newWorld(t)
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
		"GET http://a.test#.b.test/ HTTP/1.1||":  "bad target",
		"CONNECT a.test HTTP/1.1||":              "port is missing",
		"CONNECT 0x7f.1:80 HTTP/1.1||":           "ambiguous",
		"GET http://a.test/ HTTP/1.1\n\n":        "CRLF",
		post + "A: b\rc||":                       "control byte",
		post + "A: b| folded||":                  "NAME: VALUE",
		post + "Content-Length : 1||":            "NAME: VALUE",
		post + "Content-Length: +1||":            "not a number",
		post + "Content-Length: 1, 1||":          "not a number",
		post + "Transfer-Encoding: x, chunked||": "only Transfer-Encoding",

		post + "Content-Length: 1|Content-Length: 1||":              "more than one",
		post + "Content-Length: 1|Transfer-Encoding: chunked||":     "more than one",
		"POST http://a.test/ HTTP/1.0|Transfer-Encoding: chunked||": "only Transfer-Encoding",
		"CONNECT a.test:1 HTTP/1.1|Content-Length: 1||":             "cannot have a body",
	} {
		w.client(proxy).say(text).refused(statusMalformed, words)
	}
	w.client(proxy).say(post+"A: "+strings.Repeat("a", 2*maxHeadBytes)).refused(statusTooLarge, "64 KiB")
	w.client(proxy).say(post+strings.Repeat("A: "+strings.Repeat("a", 1000)+"|", 66)).refused(statusTooLarge, "64 KiB")
	w.client(proxy).say(post+strings.Repeat("A:|", maxHeadFields+1)).refused(statusTooLarge, "256 fields")
	expect(w, &w.lookups)
}

// FuzzRequest holds what the proxy sends on against a second parser.
func FuzzRequest(f *testing.F) {
	f.Add(crlf("POST http://A.test:81/a?b HTTP/1.1|Host: b|Content-Length: 3|Connection: x|X: y||"))
	f.Add(crlf("PUT http://[::1] HTTP/1.1|Transfer-Encoding: chunked||"))
	f.Add(crlf("GET http://a.test/ HTTP/1.1|" + upgrade))
	f.Add(crlf("CONNECT a.test:443 HTTP/1.0||"))
	f.Fuzz(func(t *testing.T, text string) {
		req, err := readRequest(reader(text))
		if err != nil || req.method == methodConnect {
			return
		}
		sent := req.head(&upstream{})
		in := reader(sent)
		other, err := http.ReadRequest(in)
		if err != nil {
			if !strings.Contains(req.path, "%") { // Escapes are the server's to judge.
				t.Fatalf("%q: %v", sent, err)
			}
			return
		}
		length := int64(req.body)
		if req.body == unframed {
			length = 0
		}
		if other.Host != strings.TrimSuffix(req.target.String(), ":80") || other.ContentLength != length || in.Buffered() > 0 {
			t.Fatalf("%q reads as host %q and length %d; want %s and %d", sent, other.Host, other.ContentLength, req.target, length)
		}
	})
}

func FuzzResponse(f *testing.F) {
	f.Add(crlf("HTTP/1.1 200 OK|Content-Length: 3|A: b||"))
	f.Fuzz(func(t *testing.T, text string) {
		resp, err := readResponse(reader(text))
		if err != nil {
			return
		}
		sent := resp.head(nil)
		if other, err := http.ReadResponse(reader(sent), nil); err != nil || other.StatusCode != resp.code { //nolint:bodyclose // It has none.
			t.Fatalf("%q: %+v, %v", sent, other, err)
		}
	})
}
