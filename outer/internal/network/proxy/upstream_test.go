package proxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

const (
	login       = "user:s%40cret@"
	token       = "dXNlcjpzQGNyZXQ="
	credentials = "Proxy-Authorization: Basic " + token + "||"
)

func (w *testNetwork) proxyBehind(setting string) string {
	return w.serve(w.newProxy(settings{Allow: []string{"*.corp", "a.test"}, Environ: []string{setting}}))
}

func TestChoiceOfUpstream(t *testing.T) {
	for _, c := range []struct {
		environ, target string
		kind            traffic
		want            string
	}{
		{"", "a.test:443", rawTCP, ""},
		{"HTTPS_PROXY=p:1 ALL_PROXY=q:2", "a.test:443", rawTCP, "p:1"},
		{"HTTPS_PROXY=p:1 https_proxy=q", "a.test:443", rawTCP, "q:80"},
		{"HTTPS_PROXY=p:1", "a.test:80", plainHTTP, ""},
		{"HTTP_PROXY=p:1 HTTPS_PROXY=q:2", "a.test:80", httpUpgrade, "p:1"},
		{"all_proxy=socks5h://p", "a.test:80", plainHTTP, "p:1080"},
		{"ALL_PROXY=p:1", "127.0.0.1:80", rawTCP, ""},
		{"ALL_PROXY=p:1", "x.localhost:80", rawTCP, ""},
		{"ALL_PROXY=p:1 NO_PROXY=*", "a.test:443", rawTCP, ""},
		{"ALL_PROXY=p:1 no_proxy=<x>,A.test", "x.a.test:443", rawTCP, ""},
		{"ALL_PROXY=p:1 NO_PROXY=.a.test", "a.test:443", rawTCP, ""},
		{"ALL_PROXY=p:1 NO_PROXY=a.test", "xa.test:443", rawTCP, "p:1"},
		{"ALL_PROXY=p:1 NO_PROXY=a.test:80", "a.test:443", rawTCP, "p:1"},
		{"ALL_PROXY=p:1 NO_PROXY=192.0.2.0/24", "192.0.2.9:443", rawTCP, ""},
		{"ALL_PROXY=p:1 NO_PROXY=0.0.0.0/0", "a.test:443", rawTCP, "p:1"},
	} {
		target, err := hostrule.ParseTarget(c.target, 0)
		check(t, err)
		var got string
		if via := readUpstreams(strings.Fields(c.environ)).choose(target, c.kind); via != nil {
			got = via.address
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestUpstreamHTTP(t *testing.T) {
	w := newTestNetwork(t)
	through := func(script func(*peer)) *peer {
		return w.client(w.proxyBehind("ALL_PROXY=http://" + login + w.server(script)))
	}
	through(func(s *peer) {
		echo(s.hear("CONNECT a.corp:22 HTTP/1.1|Host: a.corp:22|" + credentials).say("HTTP/1.0 200 OK|Via: x||banner"))
	}).connect("A.corp:22").hear("banner").say("hi").expectEcho("hi")

	through(func(s *peer) {
		s.hear("GET http://a.corp/x HTTP/1.1|Host: a.corp|Connection: close|" + credentials).say("HTTP/1.1 204 x||")
	}).say("GET http://a.corp/x HTTP/1.1|Proxy-Authorization: mine||").hear("HTTP/1.1 204 x||")

	through(func(s *peer) {
		s.hear("CONNECT a.corp:80 HTTP/1.1|Host: a.corp:80|" + credentials).say(established)
		s.hear("GET / HTTP/1.1|Host: a.corp|" + upgrade).say(switched)
	}).say("GET http://a.corp/ HTTP/1.1|" + upgrade).hear(switched)
}

func TestUpstreamSOCKS(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(func(s *peer) {
		s.hear("\x05\x02\x00\x02").say("\x05\x02").hear("\x01\x04user\x06s@cret").say("\x01\x00")
		echo(s.hear("\x05\x01\x00\x03\x06a.corp\x01\xbb").say(socksSucceeded.message()))
	})
	w.client(w.proxyBehind("ALL_PROXY=socks5h://" + login + server)).connect("a.corp:443").say("hi").expectEcho("hi")
}

func TestRulesApplyBeforeTheUpstream(t *testing.T) {
	w := newTestNetwork(t)
	proxy := w.proxyBehind("HTTPS_PROXY=" + w.server(echo))
	w.client(proxy).say("CONNECT b.test:443 HTTP/1.1||").refused(http.StatusForbidden, "not in --allow-host")
	w.client(proxy).say("CONNECT a.test:443 HTTP/1.1||").refused(http.StatusForbidden, "loopback")
	expect(w, &w.dials)
}

func TestCredentialsStayOutside(t *testing.T) {
	w := newTestNetwork(t)
	quoting := func(code string) string {
		return "http://" + login + w.server(func(s *peer) {
			_, _ = http.ReadRequest(s.in)
			s.say("HTTP/1.1 " + code + " " + token + "|X-Seen: " + token + "||" + token)
		})
	}
	untrusted := &httptest.Server{Listener: w.listen(), Config: &http.Server{ErrorLog: log.New(io.Discard, "", 0)}}
	untrusted.StartTLS()
	defer untrusted.Close()
	refusing := w.server(func(s *peer) { echo(s.say("\x05\x00" + socksForbidden.message())) })
	const connect, get = "CONNECT a.corp:443", "GET http://a.corp/"
	for _, c := range []struct{ url, request, code, words string }{
		{quoting("407"), connect, "502", "credentials"},
		{quoting("407"), get, "502", "credentials"},
		{quoting("403"), connect, "502", "status 403"},
		{quoting("503"), get, "503", "withheld"},
		{quoting("bad"), connect, "502", "no valid answer"},
		{quoting("200"), "TRACE http://a.corp/", "400", "TRACE"},
		{"http://" + login + "p.corp", connect, "502", "could not be reached"},
		{quoting("bad"), get, "502", "no valid answer"},
		{"https://" + login + untrusted.Listener.Addr().String(), connect, "502", "TLS"},
		{"socks5://" + login + refusing, connect, "502", "not allowed by ruleset"},
		{"ftp://" + login + "p.corp", connect, "502", "is not an http://"},
		{"http://user:s%cret@p.corp", connect, "502", "ALL_PROXY is not a valid URL"},
		{"http://user:1/cret@p.corp", connect, "502", "not a valid URL"},
	} {
		got := w.client(w.proxyBehind("ALL_PROXY=" + c.url)).say(c.request + " HTTP/1.1||").hear("HTTP/1.1 " + c.code).rest()
		if !strings.Contains(got, c.words) || strings.Contains(got, token) || strings.Contains(got, "cret") || strings.Contains(got, "user") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
