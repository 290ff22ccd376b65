package proxy

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// connectVia reaches a target through the caller's proxy. It sends the name,
// not an address, because such proxies have rules of their own about names.
func (p *Proxy) connectVia(ctx context.Context, r route, kind traffic) (*link, error) {
	if r.via.unusable != nil {
		return nil, r.via.failed(r.via.unusable)
	}
	conn, err := p.network.dial(ctx, r.via.address)
	if err != nil {
		return nil, r.via.failed(errUnreachable)
	}
	server := &link{stream: newStream(conn), release: p.open.hold(conn)}
	defer context.AfterFunc(ctx, server.release)()
	switch {
	case r.via.socks:
		err = r.via.socksHandshake(server.stream, r.target)
	case kind == plainHTTP:
		server.relay = r.via
	default:
		// An upgrade is tunnelled too. Otherwise a false "101" from the server
		// could leave the client talking to the caller's proxy unchecked.
		err = r.via.connectHandshake(server.stream, r.target)
	}
	if err != nil {
		server.release()
		return nil, r.via.failed(err)
	}
	return server, nil
}

func (u *upstream) connectHandshake(s *stream, target hostrule.Target) error {
	line := methodConnect + " " + target.String() + " " + http11
	if err := s.send(formatHead(line, fields{{"Host", target.String()}}, u.authorization())); err != nil {
		return err
	}
	switch resp, err := readResponse(s.in); {
	case err != nil:
		return err
	case resp.code == codeProxyAuth:
		return errCredentials
	case !resp.isSuccess():
		return upstreamError(fmt.Sprintf("refused %s with status %d", target, resp.code))
	default:
		return nil
	}
}

func (u *upstream) socksHandshake(s *stream, target hostrule.Target) error {
	if err := u.socksLogin(s); err != nil {
		return err
	}
	request := []byte{socksVersion, socksConnect, 0}
	switch addr, _ := target.Host.Addr(); {
	case addr.Is4():
		request = append(append(request, socksIPv4), addr.AsSlice()...)
	case addr.Is6():
		request = append(append(request, socksIPv6), addr.AsSlice()...)
	default:
		request = appendCounted(append(request, socksName), target.Host.String())
	}
	if err := s.send(string(binary.BigEndian.AppendUint16(request, target.Port))); err != nil {
		return err
	}
	code, _, _, err := readSOCKSMessage(s.in)
	if err == nil && socksReply(code) != socksSucceeded {
		return upstreamError(fmt.Sprintf("refused %s with %v", target, socksReply(code)))
	}
	return err
}

// socksLogin agrees on a method, and gives the password of RFC 1929 if asked.
func (u *upstream) socksLogin(s *stream) error {
	greeting := []byte{socksVersion, 1, socksNoAuth}
	if u.hasCredentials() {
		greeting = []byte{socksVersion, 2, socksNoAuth, socksPassword}
	}
	method, err := socksAsk(s, greeting)
	if err != nil || method == socksNoAuth {
		return err
	}
	password, _ := u.user.Password()
	if method != socksPassword || !u.hasCredentials() || max(len(u.user.Username()), len(password)) > math.MaxUint8 {
		return errCredentials
	}
	const loginVersion = 1
	outcome, err := socksAsk(s, appendCounted(appendCounted([]byte{loginVersion}, u.user.Username()), password))
	if err == nil && outcome != 0 {
		return errCredentials
	}
	return err
}

// socksAsk sends a message whose answer is a version and one byte.
func socksAsk(s *stream, message []byte) (byte, error) {
	if err := s.send(string(message)); err != nil {
		return 0, err
	}
	reply, err := readBytes(s.in, 2)
	return reply[1], err
}

// appendCounted appends a length byte and text, which must fit it.
func appendCounted(message []byte, text string) []byte {
	return append(append(message, byte(len(text))), text...)
}
