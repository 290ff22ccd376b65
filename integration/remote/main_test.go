//go:build linux

// Package remote_test reaches other hosts with real clients: without the proxy's
// variables, under --net public and --allow-registry, and with secrets.
package remote_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestMain(m *testing.M) { rig.Main(m, rig.RemoteHosts) }

// noProxy makes any client one that ignores the proxy.
const noProxy = `unset JAVA_TOOL_OPTIONS GIT_SSH_COMMAND NODE_USE_ENV_PROXY $(env | grep -io '^[a-z_]*proxy'); `

// host is a World whose DNS server is the test's own.
type host struct {
	*rig.World
	resolvConf, etcHosts string

	mu    sync.Mutex
	names map[string]netip.Addr
	asked []string
}

func newHost(t *testing.T) *host {
	t.Parallel()
	server := rig.PrivateAddress().String()
	h := &host{World: rig.New(t), names: map[string]netip.Addr{}, resolvConf: "nameserver " + server + "\n", etcHosts: "127.0.0.1 localhost\n"}
	conn, err := net.ListenPacket("udp", server+":53")
	rig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		query := make([]byte, 1500)
		for n, client, err := conn.ReadFrom(query); err == nil; n, client, err = conn.ReadFrom(query) {
			_, _ = conn.WriteTo(h.answer(query[:n]), client)
		}
	}()
	return h
}

func (h *host) answer(query []byte) []byte {
	var m dnsmessage.Message
	if m.Unpack(query) != nil || len(m.Questions) != 1 {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	q := m.Questions[0]
	name := strings.TrimSuffix(q.Name.String(), ".")
	h.asked, m.Response, m.RecursionAvailable, m.Additionals = append(h.asked, name), true, true, nil
	if addr, known := h.names[name]; !known {
		m.RCode = dnsmessage.RCodeNameError
	} else if q.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: addr.As4()}}}
	}
	packed, _ := m.Pack()
	return packed
}

// name gives addr a name in DNS, and returns it as text.
func (h *host) name(name string, addr netip.Addr) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.names[name] = addr
	return addr.String()
}

// questions returns the names that the DNS server was asked about.
func (h *host) questions() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(h.asked))), " ")
}

// airlock runs a command of airlock's on this host.
func (h *host) airlock(args ...string) rig.Result {
	h.T.Helper()
	setup := "mount --bind " + h.Write(h.Root+"/hosts", h.etcHosts) + " /etc/hosts; mount --bind " + h.Write(h.Root+"/resolv.conf", h.resolvConf) + " /etc/resolv.conf"
	return h.Finish(h.OnOtherHost(setup, args...))
}

func (h *host) sh(script string, flags ...string) rig.Result {
	h.T.Helper()
	return h.airlock(slices.Concat([]string{"run", "--report", h.Root + "/report"}, flags, []string{"-c", script})...)
}

// report is that of the last sh.
func (h *host) report() (r outer.Result) {
	rig.Must(h.T, json.Unmarshal([]byte(h.Read(h.Root+"/report")), &r))
	return r
}

func (h *host) listen(address string) net.Listener {
	h.T.Helper()
	l, err := net.Listen("tcp", address)
	rig.Must(h.T, err)
	h.T.Cleanup(func() { _ = l.Close() })
	return l
}

// serve handles each connection to address, and returns the address with its port.
func (h *host) serve(address string, handle func(net.Conn)) string {
	l := h.listen(address)
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				handle(conn)
				_ = conn.Close()
			}()
		}
	}()
	return l.Addr().String()
}

func greet(conn net.Conn) { _, _ = io.WriteString(conn, "hello\n") }

// certify returns a server's settings, and makes their authority one of the host's roots.
func (h *host) certify(names ...string) *tls.Config {
	config, authority := rig.Certify(h.T, names...)
	file := h.Outside + "/roots.pem"
	if h.Exists(file) {
		authority += h.Read(file)
	}
	h.Env = append(h.Env, "SSL_CERT_FILE="+h.Write(file, authority))
	return config
}

// web serves HTTP at address, with TLS unless config is nil. It returns the address with its port.
func (h *host) web(address string, config *tls.Config, handler http.Handler) string {
	server, l := &http.Server{Handler: handler, TLSConfig: config, ErrorLog: log.New(io.Discard, "", 0)}, h.listen(address)
	h.T.Cleanup(func() { _ = server.Close() })
	if config == nil {
		go func() { _ = server.Serve(l) }()
	} else {
		go func() { _ = server.ServeTLS(l, "", "") }()
	}
	return l.Addr().String()
}

// site serves a name at a public address, on the usual ports of HTTP and HTTPS.
func (h *host) site(name string, handler http.Handler) {
	addr := h.name(name, rig.PublicAddress())
	h.web(addr+":80", nil, handler)
	h.web(addr+":443", h.certify(name), handler)
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello\n") }

// slow is for a test whose tools take long, and meet nothing that another pass changes.
func slow(t *testing.T, tools ...string) {
	t.Helper()
	if rig.OnlyNative(t); rig.IsRoot() {
		t.Skip("the ordinary user's pass covers this")
	}
	rig.Need(t, tools...)
}
