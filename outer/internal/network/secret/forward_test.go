package secret

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// client is a connection through a Set to a server, for a test that writes requests by hand.
type client struct {
	t       *testing.T
	set     *Set
	standIn string
	conn    net.Conn
	in      *bufio.Reader
}

func connect(t *testing.T, handler http.HandlerFunc) *client {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	s, standIn := testSet(t)
	target, _ := hostrule.ParseTarget("example.com:443", 0) // The name in httptest's certificate.
	s.secrets[0].hosts.Allow = []hostrule.Rule{target.Rule()}
	s.roots.verify = x509.NewCertPool()
	s.roots.verify.AddCert(server.Certificate())

	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer front.Close()
	go func() {
		if served, err := front.Accept(); err == nil {
			s.ServeTLS(Link{Client: served, Spellings: []hostrule.Target{target}, Dial: func() (net.Conn, bool, error) {
				conn, err := net.Dial("tcp", server.Listener.Addr().String())
				return conn, true, err
			}})
		}
	}()
	trusted := x509.NewCertPool()
	trusted.AddCert(s.authority.certificate)
	conn, err := tls.Dial("tcp", front.Addr().String(), &tls.Config{RootCAs: trusted, ServerName: "example.com"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return &client{t, s, standIn, conn, bufio.NewReader(conn)}
}

func (c *client) send(text string) { _, _ = io.WriteString(c.conn, text) }

func (c *client) ask(line string, fields ...string) {
	c.send(strings.Join(append([]string{line + " HTTP/1.1", "Host: example.com"}, fields...), "\r\n") + "\r\n\r\n")
}

// hears checks the status and body of the next response.
func (c *client) hears(want string) {
	c.t.Helper()
	resp, err := http.ReadResponse(c.in, nil)
	if err != nil {
		c.t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); !strings.HasPrefix(fmt.Sprintf("%s %s", resp.Status, body), want) {
		c.t.Errorf("got %s %q, want %q", resp.Status, body, want)
	}
}

func TestPathArrivesAsItWasWritten(t *testing.T) {
	c := connect(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI+"\n") })
	for _, path := range []string{"/projects/a%2Fb/x|y?z", "/@s%2fp/^1.0", "/a%2Fb/é", "//a%2Fb"} {
		c.ask("GET " + path)
		c.hears("200 OK " + path + "\n")
	}
}

func TestClientOfHTTPMayBeSilentAtFirst(t *testing.T) {
	c := connect(t, func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.Header.Get("Token") == value) })
	time.Sleep(2 * greetingDelay)
	c.ask("GET /", "Token: "+c.standIn)
	c.hears("200 OK true")
}

func TestConnectionOutlivesAnEarlyAnswer(t *testing.T) {
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		w.Header().Set("Content-Length", "2")
		_, _ = io.WriteString(w, "no")
		w.(http.Flusher).Flush()
		_, _ = io.Copy(io.Discard, r.Body)
	})
	half := strings.Repeat("a", 10000)
	for range 2 {
		c.ask("POST /", "Content-Length: 20000")
		c.send(half)
		time.Sleep(100 * time.Millisecond) // The answer comes meanwhile.
		c.send(half)
		c.hears("200 OK no")
	}
}

func TestEncodingThatWasNotAskedFor(t *testing.T) {
	var archive bytes.Buffer
	packer := gzip.NewWriter(&archive)
	_, _ = io.WriteString(packer, "content")
	_ = packer.Close()
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", r.URL.Path[1:])
		_, _ = w.Write(archive.Bytes())
	})
	for encoding, withSecret := range map[string]string{"gzip": "200 OK content", "x-gzip": "200 OK content", "br": "502", "UTF-8": "200 OK " + archive.String()} {
		c.ask("GET /" + encoding)
		c.hears("200 OK " + archive.String())
		c.ask("GET /"+encoding, "Token: "+c.standIn)
		c.hears(withSecret)
	}
}

func TestReasonOfAnUpgradeIsReplaced(t *testing.T) {
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 "+r.Header.Get("Token")+"\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_ = conn.Close()
	})
	c.ask("GET /", "Connection: Upgrade", "Upgrade: websocket", "Token: "+c.standIn)
	c.hears("101 Switching Protocols")
}

func TestSlowClientGetsTheEndOfALastResponse(t *testing.T) {
	const size = 16 << 20
	c := connect(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, size)) })
	c.send("GET / HTTP/1.0\r\n\r\n")
	for got := int64(0); ; time.Sleep(time.Millisecond) {
		n, err := io.CopyN(io.Discard, c.in, 64<<10)
		if got += n; err == io.EOF && got > size {
			return
		} else if err != nil {
			t.Fatalf("%v after %d bytes", err, got)
		}
	}
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	c := connect(t, func(http.ResponseWriter, *http.Request) {})
	c.set.inFlight.Add(maxInFlight)
	c.ask("GET /")
	c.hears("503")
	c.set.inFlight.Add(-1)
	c.ask("GET /")
	c.hears("200")
}

func TestAnEarlyAnswerDoesNotWaitForTheUpload(t *testing.T) {
	for _, rest := range []string{"Content-Length: 3\r\n\r\nno\n", "Transfer-Encoding: chunked\r\n\r\n3\r\nno\n\r\n0\r\n\r\n"} {
		c := connect(t, func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = io.WriteString(conn, "HTTP/1.1 403 Forbidden\r\n"+rest)
		})
		c.ask("POST /", "Content-Length: 2")
		c.send("1")
		c.hears("403 Forbidden no\n")
		if more, err := io.ReadAll(c.in); len(more) > 0 || err != nil {
			t.Errorf("after the answer came %q, %v", more, err)
		}
	}
}

func TestASlowBodyOfKnownLengthIsNotGathered(t *testing.T) {
	const pieces, size = 100, 1000
	heard, unheard := make(chan struct{}), make(chan int, 1)
	c := connect(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(pieces*size))
		sent := 0
		for ; sent < pieces && !isDone(heard); sent++ {
			_, _ = io.WriteString(w, strings.Repeat("\n", size))
			_ = http.NewResponseController(w).Flush()
			time.Sleep(pause / 2)
		}
		unheard <- sent
	})
	c.ask("GET /")
	_, err := c.in.Peek(1)
	if close(heard); err != nil || <-unheard == pieces {
		t.Errorf("nothing came before the end: %v", err)
	}
}
