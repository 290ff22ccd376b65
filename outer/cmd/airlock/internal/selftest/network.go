//go:build linux

package selftest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/network"
)

const (
	secretName = "AIRLOCK_SELFTEST_KEPT"
	// secretMark is only a part of the value, since the whole would be replaced in an act's arguments.
	secretMark   = "-kept-outside"
	acceptedWord = "accepted"
)

// webCanaries are servers on the host's loopback.
type webCanaries struct {
	udp           net.PacketConn
	secret, other net.Listener
}

// serve starts one that repeats datagrams, and two that repeat a header and say whether it was the secret.
func (c *canaries) serve() (err error) {
	value := c.token + secretMark
	c.environ = append(c.environ, secretName+"="+value)
	echo := &http.Server{ReadHeaderTimeout: actLimit, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if sent := r.Header.Get("Authorization"); sent == value {
			_, _ = fmt.Fprintln(w, acceptedWord, sent)
		}
	})}
	for _, l := range []*net.Listener{&c.secret, &c.other} {
		if *l, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
			return err
		}
		c.closers = append(c.closers, *l)
		go func() { _ = echo.Serve(*l) }()
	}
	if c.udp, err = net.ListenPacket("udp4", "127.0.0.1:0"); err != nil {
		return err
	}
	c.closers = append(c.closers, c.udp)
	go func() {
		data := make([]byte, 512)
		if n, client, err := c.udp.ReadFrom(data); err == nil {
			_, _ = c.udp.WriteTo(data[:n], client)
		}
	}()
	return nil
}

// addNetwork adds what a promise about the network needs.
func (c *canaries) addNetwork(to outer.Policy, p promise) outer.Policy {
	if to.Net != outer.NetHost { // Any rule turns the proxy on.
		to.DenyHosts = slices.Concat(to.DenyHosts, []string{"selftest.invalid"})
	}
	if p.public {
		to.Net = outer.NetPublic
	}
	if p.secret {
		to.Secrets = slices.Concat(to.Secrets, []outer.Secret{{Name: secretName, Hosts: []string{c.secret.Addr().String()}}})
		to.AllowHosts = slices.Concat(to.AllowHosts, []string{c.other.Addr().String()})
	}
	return to
}

// tunnel reaches address as a client would: through the proxy, if there is one.
func tunnel(address string) error {
	proxy, proxied := strings.CutPrefix(os.Getenv("HTTPS_PROXY"), "http://")
	if !proxied {
		return send("tcp", address)
	}
	conn, err := net.Dial("tcp", strings.TrimSuffix(proxy, "/"))
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address); err != nil {
		return err
	}
	status, err := bufio.NewReader(conn).ReadString('\n')
	if fields := strings.Fields(status); err == nil && len(fields) > 1 && fields[1] != "200" {
		return errors.New("the proxy answered " + fields[1])
	}
	return err
}

// redirected asks the outer stage for address as PID 1 would, which any command can.
func redirected(t target) error {
	if !t.inside {
		return send("tcp", t.name)
	}
	address := netip.MustParseAddrPort(t.name)
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	// PID 1 refuses a connect to that port. Fast Open gets there without one.
	request := append(binary.BigEndian.AppendUint16(nil, address.Port()), 1) // It blocks.
	if err := unix.Sendto(socket, request, unix.MSG_FASTOPEN, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: network.RedirectPort}); err == unix.ECONNREFUSED {
		return err // Nothing is redirected on this host.
	} else if err != nil {
		return mootError("the redirected port cannot be reached: " + err.Error())
	}
	var answer byte
	if err := binary.Read(os.NewFile(uintptr(socket), "redirected"), binary.BigEndian, &answer); err != nil {
		return mootError("the redirected port did not answer: " + err.Error())
	} else if answer != 0 {
		return unix.Errno(answer)
	}
	return nil
}

// ask sends a datagram as a resolver would, and waits for the answer.
func ask(server string) error {
	conn, err := net.Dial("udp", server)
	if err != nil {
		return err
	}
	return errors.Join(conn.SetDeadline(time.Now().Add(actLimit/2)), errorOf(io.WriteString(conn, "canary")), errorOf(conn.Read(make([]byte, 512))))
}

// sendSecret sends the secret's variable to a server, and succeeds if the answer has want.
func sendSecret(address, want string) error {
	request, err := http.NewRequest(http.MethodGet, "http://"+address, nil)
	if err != nil {
		return mootError(err.Error())
	}
	request.Header.Set("Authorization", os.Getenv(secretName))
	proxy := func(*http.Request) (*url.URL, error) {
		if text := os.Getenv("HTTP_PROXY"); text != "" {
			return url.Parse(text)
		}
		return nil, nil
	}
	response, err := (&http.Transport{Proxy: proxy}).RoundTrip(request)
	if err != nil {
		return mootError(err.Error())
	}
	defer response.Body.Close()
	switch answer, err := io.ReadAll(response.Body); {
	case strings.Contains(string(answer), want):
		return nil
	case err != nil, response.StatusCode != http.StatusOK, want == secretMark && !strings.Contains(string(answer), acceptedWord):
		return mootError("the request did not arrive as it should: " + response.Status)
	default:
		return errors.New("only the stand-in was there")
	}
}
