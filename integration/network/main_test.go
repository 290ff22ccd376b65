//go:build linux

// Package network_test covers what crosses the sandbox's private network: the proxy and forwarded ports.
package network_test

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestMain(m *testing.M) { rig.Main(m) }

// site is a web server on the host's loopback, which counts its requests.
type site struct {
	*httptest.Server
	port string
	hits atomic.Int32
}

func newSite(t *testing.T, start func(http.Handler) *httptest.Server, handler http.Handler) *site {
	s := new(site)
	s.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hits.Add(1)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	s.port = portOf(s.Listener)
	return s
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello\n") }

func plainSite(t *testing.T) *site { return newSite(t, httptest.NewServer, http.HandlerFunc(hello)) }

// secureSite puts its certificate, which is for *.example.com, in the workspace as ca.pem.
func secureSite(t *testing.T, w *rig.World, handler http.Handler) *site {
	s := newSite(t, httptest.NewTLSServer, handler)
	w.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	return s
}

// at returns the site's address under a name.
func (s *site) at(name string) string { return name + ":" + s.port }

// allow returns the flags for a name that resolves to a port of the host's loopback.
func allow(name, port string) []string {
	return []string{"--allow-host", name, "--allow-host", "127.0.0.1:" + port}
}

// ownNames is the setup of a host on which the tests' names resolve to loopback.
func ownNames(w *rig.World) string {
	return "mount --bind " + w.Write(w.Root+"/hosts", "127.0.0.1 localhost a.example.com b.example.com\n") + " /etc/hosts"
}

// withNames runs a script in a sandbox on such a host.
func withNames(w *rig.World, script string, flags ...string) rig.Result {
	w.T.Helper()
	return w.Finish(w.OnOtherHost(ownNames(w), slices.Concat([]string{"run"}, flags, []string{"-c", script})...))
}

func portOf(l net.Listener) string { return strconv.Itoa(l.Addr().(*net.TCPAddr).Port) }

// serve handles each connection to address until the test ends, and returns the port.
func serve(t *testing.T, address string, handle func(*net.TCPConn)) string {
	t.Helper()
	l, err := net.Listen("tcp", address)
	rig.Must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				handle(conn.(*net.TCPConn))
				_ = conn.Close()
			}()
		}
	}()
	return portOf(l)
}

var portsGiven atomic.Int32

// sparePort is below the ephemeral ports, so that nothing else in this network takes it.
func sparePort() string { return strconv.Itoa(20000 + int(portsGiven.Add(1))) }

func onlyDenial(t *testing.T, report *outer.Result) outer.Denial {
	t.Helper()
	if len(report.Denials) != 1 {
		t.Fatalf("want one denial, not %+v", report.Denials)
	}
	return report.Denials[0]
}
