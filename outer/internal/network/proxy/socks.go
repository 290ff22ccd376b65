package proxy

import (
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strconv"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// SOCKS5, from RFC 1928.
const (
	socksVersion = 5
	socksConnect = 1

	socksNoAuth   = 0
	socksNoMethod = 0xff

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4
)

// socksReply is the outcome of a SOCKS request.
type socksReply byte

const (
	socksSucceeded   socksReply = 0
	socksFailed      socksReply = 1
	socksForbidden   socksReply = 2
	socksUnreachable socksReply = 4
	socksBadCommand  socksReply = 7
	socksBadAddress  socksReply = 8
)

func (r socksReply) Error() string { return "SOCKS reply " + strconv.Itoa(int(r)) }

// message is the reply on the wire. It never tells the host's own address.
func (r socksReply) message() string {
	return string([]byte{socksVersion, byte(r), 0, socksIPv4, 0, 0, 0, 0, 0, 0})
}

func (p *Proxy) serveSOCKS(client *stream) {
	method, err := readSOCKSGreeting(client.in)
	if err != nil || client.send(string([]byte{socksVersion, method})) != nil || method == socksNoMethod {
		return
	}
	target, err := readSOCKSRequest(client.in)
	if err != nil {
		reply := socksFailed
		errors.As(err, &reply)
		_ = client.send(reply.message())
		return
	}
	spellings := p.namesOf(target) // A client may have resolved the name itself.
	switch server, err := p.connect(spellings, rawTCP); {
	case hasStatus(err, http.StatusForbidden):
		_ = client.send(socksForbidden.message())
	case err != nil:
		_ = client.send(socksUnreachable.message())
	default:
		defer server.close()
		if client.send(socksSucceeded.message()) == nil {
			p.relay(client, server, spellings)
		}
	}
}

// readSOCKSGreeting returns the authentication method to answer with.
func readSOCKSGreeting(in io.Reader) (byte, error) {
	if _, err := readBytes(in, 1); err != nil { // The version, which led here.
		return 0, err
	}
	methods, err := readCounted(in)
	if slices.Contains(methods, socksNoAuth) {
		return socksNoAuth, err
	}
	return socksNoMethod, err
}

func readSOCKSRequest(in io.Reader) (hostrule.Target, error) {
	head, err := readBytes(in, 4) // version, command, zero, kind of address
	if err != nil || head[0] != socksVersion || head[2] != 0 {
		return hostrule.Target{}, socksFailed
	}
	host, err := readSOCKSHost(in, head[3])
	if err != nil {
		return hostrule.Target{}, err
	}
	port, err := readBytes(in, 2)
	if err != nil {
		return hostrule.Target{}, err
	}
	if head[1] != socksConnect {
		return hostrule.Target{}, socksBadCommand
	}
	return hostrule.NewTarget(host, binary.BigEndian.Uint16(port))
}

func readSOCKSHost(in io.Reader, kind byte) (string, error) {
	var size int
	switch kind {
	case socksName:
		name, err := readCounted(in)
		return string(name), err
	case socksIPv4:
		size = 4
	case socksIPv6:
		size = 16
	default:
		return "", socksBadAddress
	}
	raw, err := readBytes(in, size)
	addr, _ := netip.AddrFromSlice(raw)
	return addr.String(), err
}

// readBytes returns size bytes even with an error.
func readBytes(in io.Reader, size int) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(in, data)
	return data, err
}

// readCounted reads a length byte and that many bytes.
func readCounted(in io.Reader) ([]byte, error) {
	size, err := readBytes(in, 1)
	if err != nil {
		return nil, err
	}
	return readBytes(in, int(size[0]))
}
