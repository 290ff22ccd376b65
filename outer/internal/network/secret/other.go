package secret

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// greetingDelay is how long a client may be silent before the server is asked whether it speaks first.
const greetingDelay = 200 * time.Millisecond

// serveUnannounced serves a client whose handshake named no protocol. Many
// clients of HTTP do that, and so do those of Redis or IMAP, whose bytes pass unchanged.
func (s *Set) serveUnannounced(client *tls.Conn, link Link, target hostrule.Target) {
	fromClient := bufio.NewReader(client)
	clientSpoke := firstByte(fromClient)
	var server *tls.Conn
	servedHTTP := func() bool {
		opening, _ := fromClient.Peek(fromClient.Buffered())
		isHTTP := len(opening) == 0 || IsHTTP(opening)
		if isHTTP {
			if server != nil { // It may take one connection at a time.
				_ = server.Close()
			}
			s.serve(replay{client, fromClient, client}, s.newForwarder(link, &target))
		}
		return isHTTP
	}
	select {
	case <-clientSpoke:
		if servedHTTP() {
			return
		}
	case <-time.After(greetingDelay):
	}

	var err error
	if server, err = s.dialTLS(link, target); err != nil { // A request gets this as its answer.
		if <-clientSpoke; !servedHTTP() {
			s.Withheld(target, err.Error())
		}
		return
	}
	defer server.Close()
	fromServer := bufio.NewReader(server)
	serverSpoke := firstByte(fromServer)
	select {
	case <-clientSpoke:
	case <-serverSpoke:
	}
	if !isDone(serverSpoke) || fromServer.Buffered() == 0 { // No greeting.
		if <-clientSpoke; servedHTTP() {
			return
		}
	}
	go func() {
		<-clientSpoke
		if _, err := io.Copy(server, fromClient); err != nil || server.CloseWrite() != nil {
			_ = server.Close()
		}
	}()
	<-serverSpoke
	_, _ = io.Copy(client, fromServer)
	_ = client.Close()
}

func (s *Set) dialTLS(link Link, target hostrule.Target) (*tls.Conn, error) {
	conn, _, err := link.Dial()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), handshakeTimeout)
	defer cancel()
	server := tls.Client(conn, &tls.Config{RootCAs: s.roots.verify, ServerName: target.Host.String()})
	if err := server.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return server, nil
}

// firstByte returns a channel that is closed once in has a byte, or has ended.
func firstByte(in *bufio.Reader) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		_, _ = in.Peek(1)
		close(done)
	}()
	return done
}

func isDone(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
