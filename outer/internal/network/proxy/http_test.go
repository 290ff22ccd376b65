package proxy

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestRequestAndResponseAreRewritten(t *testing.T) {
	w := newTestNetwork(t)
	heard := make(chan struct{})
	server := w.server(func(s *peer) {
		s.hear("POST /?q=1 HTTP/1.1|Host: " + named("a.test", s.conn.LocalAddr().String()) +
			"|Connection: close|Transfer-Encoding: chunked|X-Kept: 1||2|hi|0|Sum: 1||")
		s.say("HTTP/1.1 200 OK|Connection: X-Hop|X-Hop: 1|Transfer-Encoding: chunked||02;x|ok|0|Sum: 2||")
		close(heard)
	})
	w.client(w.proxy("a.test", server)).
		say("POST http://" + named("A.test.", server) + "?q=1 HTTP/1.1|Host: other.test|x-kept: 1|X-Hop: 1|" +
			"Connection: X-Hop, Transfer-Encoding|Proxy-Authorization: x|Transfer-Encoding: Chunked||").
		say("002;ext=1|hi|0|Sum: 1|Host: other.test||").
		hear("HTTP/1.1 200 OK|Transfer-Encoding: chunked||2|ok|0|Sum: 2||")
	<-heard
}

func TestEachRequestOnAConnectionIsChecked(t *testing.T) {
	w := newTestNetwork(t)
	const inner = "GET http://c.test/ HTTP/1.0||" // A body that looks like a request stays a body.
	server := w.web(func(rw http.ResponseWriter, r *http.Request) {
		rw.Header()["Date"], rw.Header()["Content-Type"] = nil, nil
		_, _ = io.Copy(rw, r.Body)
	})
	post := "POST http://" + server + "/ HTTP/1.1|Content-Length: 31||" + inner
	reply := "HTTP/1.1 200 OK|Content-Length: 31||" + inner
	w.client(w.proxy(server)).say(post+"|"+post+"GET http://b.test/ HTTP/1.1|Host: "+server+"||").
		hear(reply+reply).refused(http.StatusForbidden, "--allow-host b.test:80")
	expect(w, &w.dials, server, server)
}

func TestResponseFraming(t *testing.T) {
	const next, http10, http11 = "HTTP/1.1 403", "HTTP/1.0", "HTTP/1.1"
	for name, c := range map[string]struct{ method, version, sent, want string }{
		"HEAD":                        {"HEAD", http11, "HTTP/1.1 200 OK|Content-Length: 5||", "HTTP/1.1 200 OK|Content-Length: 5||" + next},
		"204":                         {"GET", http11, "HTTP/1.1 204||", "HTTP/1.1 204 ||" + next},
		"304":                         {"GET", http11, "HTTP/1.1 304 x|Content-Length: 5||", "HTTP/1.1 304 x|Content-Length: 5||" + next},
		"excess":                      {"GET", http11, "HTTP/1.1 200 OK|Content-Length: 1||ab", "HTTP/1.1 200 OK|Content-Length: 1||a" + next},
		"until close":                 {"GET", http11, "HTTP/1.0 200 OK||abc", "HTTP/1.1 200 OK|Connection: close||abc"},
		"cut short":                   {"GET", http11, "HTTP/1.1 200 OK|Content-Length: 5||ab", "HTTP/1.1 200 OK|Content-Length: 5||ab"},
		"old client":                  {"GET", http10, "HTTP/1.1 103 x||HTTP/1.1 204 x||", "HTTP/1.1 204 x|Connection: close||"},
		"no chunks for an old client": {"GET", http10, "HTTP/1.1 200 OK|Transfer-Encoding: chunked||1|a|0||", "HTTP/1.1 200 OK|Connection: close||a"},
		"chunks cut short":            {"GET", http11, "HTTP/1.1 200 OK|Transfer-Encoding: chunked||1|a|", "HTTP/1.1 200 OK|Transfer-Encoding: chunked||1|a|"},
		"length and chunks":           {"GET", http11, "HTTP/1.1 200 OK|Content-Length: 9|Transfer-Encoding: chunked||0||", "HTTP/1.1 200 OK|Transfer-Encoding: chunked||0||" + next},
		"bare LF":                     {"GET", http11, "HTTP/1.1 200 OK\nContent-Length: 1\nContent-Length: 1\n\na", "HTTP/1.1 200 OK|Content-Length: 1||a" + next},
		"bare LF in chunks":           {"GET", http11, "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n1\na\n0\n\n", "HTTP/1.1 200 OK|Transfer-Encoding: chunked||1|a|0||" + next},
		"space before a colon":        {"GET", http11, "HTTP/1.1 200 OK|Content-Length : 1|X-A\t: b| c : d||a", "HTTP/1.1 200 OK|Content-Length: 1|X-A: b c : d||a" + next},
		"a list of equal lengths":     {"GET", http11, "HTTP/1.1 200 OK|Content-Length: 1, 1||a", "HTTP/1.1 200 OK|Content-Length: 1||a" + next},
		"a list of two lengths":       {"GET", http11, "HTTP/1.1 200 OK|Content-Length: 1, 2||ab", "HTTP/1.1 502"},
		"garbage":                     {"GET", http11, "SSH-2.0|", "HTTP/1.1 502"},
		"silence":                     {"GET", http11, "", "HTTP/1.1 502"},
		"two lengths":                 {"GET", http11, "HTTP/1.1 200 OK|Content-Length: 1|Content-Length: 2||ab", "HTTP/1.1 502"},
		"unasked 101":                 {"GET", http11, "HTTP/1.1 101 x||", "HTTP/1.1 502"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTestNetwork(t)
			server := w.server(func(s *peer) {
				_, _ = http.ReadRequest(s.in)
				s.say(c.sent)
			})
			client := w.client(w.proxy(server))
			client.say(c.method + " http://" + server + "/ " + c.version + "||GET http://b.test/ HTTP/1.1||").hear(c.want)
			if rest := client.rest(); strings.Contains(rest, next) {
				t.Errorf("the connection was used again: %q", rest)
			}
		})
	}
}

func TestExpectContinue(t *testing.T) {
	w := newTestNetwork(t)
	server := w.web(func(rw http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/no" {
			rw.WriteHeader(http.StatusExpectationFailed)
		} else if body, _ := io.ReadAll(r.Body); string(body) != "hi" {
			rw.WriteHeader(http.StatusBadRequest)
		}
	})
	proxy := w.proxy(server)
	const head = " HTTP/1.1|Expect: 100-continue|Content-Length: 2||"
	w.client(proxy).say("PUT http://" + server + "/" + head).hear("HTTP/1.1 100 Continue||").say("hi").hear("HTTP/1.1 200")
	// The body never comes, so the proxy must end the connection.
	w.client(proxy).say("PUT http://" + server + "/no" + head).hear("HTTP/1.1 417").rest()
}

const (
	upgrade  = "Connection: Upgrade|Upgrade: websocket||"
	switched = "HTTP/1.1 101 Switching Protocols|" + upgrade
)

func TestUpgrade(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(func(s *peer) {
		echo(s.hear("GET /ws HTTP/1.1|Host: " + s.conn.LocalAddr().String() + "|" + upgrade).say(switched + "first"))
	})
	w.client(w.proxy(server)).say("GET http://" + server + "/ws HTTP/1.1|" + upgrade).
		hear(switched + "first").say("frame").expectEcho("frame")
}

func TestServerHearsTheClientHangUp(t *testing.T) {
	w := newTestNetwork(t)
	done := make(chan struct{})
	server := w.web(func(rw http.ResponseWriter, r *http.Request) {
		rw.(http.Flusher).Flush()
		<-r.Context().Done()
		close(done)
	})
	check(t, w.client(w.proxy(server)).say("GET http://"+server+"/ HTTP/1.1||").hear("HTTP/1.1 200").conn.Close())
	<-done
}

func TestBadChunksAreRefused(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(echo)
	proxy := w.proxy(server)
	for _, body := range []string{"x|", "-1|", "+1|", "0x1|", " 1|", "10000000000000000|", "1\na|", "1|ab|", "1;a\rb|", "0| x||"} {
		w.client(proxy).say("PUT http://"+server+"/ HTTP/1.1|Transfer-Encoding: chunked||"+body).refused(http.StatusBadRequest, "")
	}
}

func TestLargeBodiesSurvive(t *testing.T) {
	w := newTestNetwork(t)
	server := w.web(func(rw http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = rw.Write(body)
	})
	proxy := w.proxy("a.test", server)
	sent := make([]byte, 5<<20)
	_, _ = rand.Read(sent)
	for _, scheme := range []string{"http", "socks5"} {
		client := httpClient(t, scheme, proxy)
		// A reader of unknown length is sent in chunks.
		for _, body := range []io.Reader{bytes.NewReader(sent), io.MultiReader(bytes.NewReader(sent))} {
			resp, err := client.Post("http://"+named("a.test", server), "", body)
			check(t, err)
			got, err := io.ReadAll(resp.Body)
			check(t, resp.Body.Close())
			if err != nil || !bytes.Equal(got, sent) {
				t.Errorf("%s, %T: %d bytes came back, %v", scheme, body, len(got), err)
			}
		}
	}
}
