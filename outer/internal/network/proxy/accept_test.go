package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/airlock/airlock/shared/fault"
)

func TestConnectionLimit(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(echo)
	warned := make(chan *fault.Error, 2)
	p := w.newProxy(settings{Allow: []string{server}, OnLimit: func(e *fault.Error) { warned <- e }})
	p.headTimeout = hangTimeout
	proxy := w.serve(p)
	first := w.client(proxy)
	for range maxConnections - 1 {
		w.client(proxy)
	}
	for range 2 {
		w.client(proxy).say("CONNECT "+server+" HTTP/1.1||").refused(http.StatusServiceUnavailable, "limit of 1024")
	}
	if len(warned) != 1 || !errors.Is(<-warned, fault.LimitExceeded) {
		t.Error("want exactly one limit-exceeded warning")
	}
	first.connect(server).expectEcho("")
	// The client hears the end a moment before the proxy gives up its place.
	for deadline := time.Now().Add(hangTimeout); ; time.Sleep(10 * time.Millisecond) {
		status, _ := w.client(proxy).say("CONNECT " + server + " HTTP/1.1||").in.ReadString('\n')
		if strings.HasPrefix(status, "HTTP/1.1 200") {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("the place was never freed: %q", status)
		}
	}
}

func TestSlowHeadIsRefused(t *testing.T) {
	w := newTestNetwork(t)
	p := w.newProxy(settings{})
	p.headTimeout = 200 * time.Millisecond
	l := w.listen()
	proxy := l.Addr().String()
	slow, silent, socks := w.client(proxy).say("GET http://a.test/ HTTP/1.1|A: "), w.client(proxy), w.client(proxy).say("\x05")
	go p.Serve(l)
	slow.refused(http.StatusRequestTimeout, "200ms")
	if got := silent.rest() + socks.rest(); got != "" {
		t.Errorf("got %q; want only a close", got)
	}
}

type exhausted struct {
	net.Listener
	failures int
}

func (l *exhausted) Accept() (net.Conn, error) {
	if l.failures--; l.failures >= 0 {
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestSurvivesRunningOutOfDescriptors(t *testing.T) {
	w := newTestNetwork(t)
	server, l := w.server(echo), w.listen()
	go w.newProxy(settings{Allow: []string{server}}).Serve(&exhausted{l, 3})
	w.client(l.Addr().String()).connect(server)
}

func TestParallelTunnelsKeepTheirBytes(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(echo)
	proxy := w.proxy(server)
	var all sync.WaitGroup
	for range 500 {
		client, data := w.client(proxy), strings.Repeat(rand.Text(), 2000)
		// The data follows the request at once, so some of it is read ahead.
		all.Go(func() { client.say("CONNECT " + server + " HTTP/1.1||" + data).hear(established).expectEcho(data) })
	}
	all.Wait()
}

func TestForward(t *testing.T) {
	w := newTestNetwork(t)
	p := w.newProxy(settings{})
	forward := func(to string) *peer {
		l := w.listen()
		go p.Forward(l, func(ctx context.Context) (net.Conn, error) { return w.dial(ctx, to) })
		return w.client(l.Addr().String())
	}
	forward(w.server(echo)).say("hello").expectEcho("hello")
	forward("nowhere").expectEcho("")

	heard := make(chan string)
	client := forward(w.server(func(s *peer) {
		s.closeWrite()
		heard <- s.rest()
	}))
	client.rest()
	client.say("still here").closeWrite()
	if got := <-heard; got != "still here" {
		t.Errorf("after its half-close the server heard %q", got)
	}
}

func TestCloseEndsEverything(t *testing.T) {
	w := newTestNetwork(t)
	var ended sync.WaitGroup
	ended.Add(1)
	server := w.server(func(s *peer) {
		echo(s)
		ended.Done()
	})
	p, l := w.newProxy(settings{Allow: []string{server}}), w.listen()
	ended.Go(func() { p.Serve(l) })
	client := w.client(l.Addr().String()).connect(server)
	p.Close()
	client.rest()
	ended.Wait()

	late := w.listen()
	p.Serve(late)
	for _, each := range []net.Listener{l, late} {
		if _, err := each.Accept(); !errors.Is(err, net.ErrClosed) {
			t.Errorf("Accept: %v", err)
		}
	}
}

func TestClientsThatHaveGoneGiveUpTheirPlaces(t *testing.T) {
	for name, request := range map[string]string{"tunnels": "CONNECT SERVER HTTP/1.1||", "requests": "GET http://SERVER/ HTTP/1.1||"} {
		t.Run(name, func(t *testing.T) {
			w := newTestNetwork(t)
			hungUp := make(chan struct{})
			silent := w.server(func(s *peer) {
				_, _ = io.Copy(io.Discard, s.in)
				hungUp <- struct{}{}
				<-t.Context().Done()
			})
			server := w.server(echo)
			proxy := w.proxy(silent, server)
			for range maxConnections {
				w.client(proxy).say(strings.Replace(request, "SERVER", silent, 1)).closeWrite()
				<-hungUp
			}
			w.client(proxy).connect(server).say("hello").expectEcho("hello")
		})
	}
}
