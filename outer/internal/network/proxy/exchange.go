package proxy

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// exchange forwards one plain HTTP request and its response. Both are written
// anew from what was parsed, so the next hop cannot read them differently.
type exchange struct {
	client *stream
	server *serverConn
	target hostrule.Target
	req    *http.Request

	uploading sync.WaitGroup
	bodyErr   error // why reading the request's body ended; valid after stopUpload
}

// run reports whether the client's connection can carry another request.
func (x *exchange) run() (keepAlive bool, err error) {
	if x.server.relay.hasCredentials() && strings.EqualFold(x.req.Method, http.MethodTrace) {
		return false, badRequest("TRACE is refused: it would echo the credentials of the host's proxy")
	}
	// The body is sent while the response is read: a client may wait for
	// "100 Continue", and a server may answer before it has read everything.
	out := x.outgoingRequest()
	x.uploading.Go(func() { x.upload(out) })
	resp, err := x.finalResponse() //nolint:bodyclose // Closing would drain it; the connection is closed instead.
	if err == nil && resp.StatusCode == http.StatusSwitchingProtocols {
		return false, x.switchProtocols(resp)
	}
	if err == nil {
		keepAlive, err = x.download(resp)
	}
	x.server.close() // Ends an upload that the server has stopped reading.
	x.stopUpload()
	if err != nil && x.bodyIsMalformed() {
		err = badRequest("bad request body: %v", x.bodyErr)
	}
	// After half a body, what the client sends next is not a request.
	return keepAlive && (x.req.ContentLength == 0 || errors.Is(x.bodyErr, io.EOF)), err
}

func (x *exchange) outgoingRequest() *http.Request {
	if x.req.Trailer == nil {
		x.req.Trailer = http.Header{} // Shared with out, and filled when the body ends.
	}
	out := x.req.Clone(x.req.Context())
	out.Trailer = x.req.Trailer
	out.Host = strings.TrimSuffix(x.target.String(), ":80")
	out.URL.Opaque = x.rawPath(out.Host)
	if out.ContentLength != 0 {
		out.Body = io.NopCloser(requestBody{x})
	}
	removeHopByHop(out.Header)
	if out.Header["User-Agent"] == nil {
		out.Header.Set("User-Agent", "") // Or net/http adds its own.
	}
	// A connection carries one request, so nothing unchecked can follow it.
	if out.Close = requestTraffic(x.req) != httpUpgrade; !out.Close {
		maps.Copy(out.Header, upgradeFields(x.req.Header))
	}
	x.server.relay.authorize(out.Header)
	return out
}

// rawPath returns the path as the client wrote it, in the form of URL.Opaque.
// From a parsed path with a character such as |, net/http would write %2F as /.
func (x *exchange) rawPath(host string) string {
	switch raw := x.req.URL.RawPath; {
	case raw == "": // It is written back as it came.
		return ""
	case x.server.relay != nil, strings.HasPrefix(raw, "//"): // Only the absolute form can start so.
		return "//" + host + raw
	default:
		return raw
	}
}

// requestBody reads an exchange's request body, and records how it ended.
type requestBody struct{ *exchange }

func (b requestBody) Read(data []byte) (n int, err error) {
	if n, b.bodyErr = b.req.Body.Read(data); b.bodyErr != nil {
		cleanTrailer(b.req.Trailer)
	}
	return n, b.bodyErr
}

func (x *exchange) bodyIsMalformed() bool {
	ended := errors.Is(x.bodyErr, io.EOF) || errors.Is(x.bodyErr, io.ErrUnexpectedEOF) || errors.Is(x.bodyErr, os.ErrDeadlineExceeded)
	return x.bodyErr != nil && !ended
}

// upload sends the request, then watches for the client to hang up, which a
// server with an endless response must be told.
func (x *exchange) upload(out *http.Request) {
	write := out.Write
	if x.server.relay != nil {
		write = out.WriteProxy
	}
	err := write(x.server.conn)
	if err == nil {
		_, err = x.client.in.Peek(1)
	}
	switch {
	case x.bodyIsMalformed():
		x.server.close()
	case err != nil && !errors.Is(err, os.ErrDeadlineExceeded):
		x.client.markHalfClosed(x.server.conn)
		x.server.closeWrite()
	}
}

func (x *exchange) stopUpload() {
	x.client.setReadTimeout(0)
	x.uploading.Wait()
}

// finalResponse passes on interim responses and returns the one after them.
func (x *exchange) finalResponse() (*http.Response, error) {
	for {
		resp, err := readResponse(x.server.stream, x.req)
		switch {
		case errors.Is(err, io.EOF):
			return nil, badGateway("%s closed the connection without a response", x.target)
		case err != nil && x.server.relay != nil:
			return nil, x.server.relay.failed(errProtocol) // The parser's error quotes what it read.
		case err != nil:
			return nil, badGateway("bad response from %s: %v", x.target, err)
		case resp.StatusCode < http.StatusContinue,
			resp.StatusCode == http.StatusSwitchingProtocols && requestTraffic(x.req) != httpUpgrade:
			return nil, badGateway("bad response from %s: unexpected status %d", x.target, resp.StatusCode)
		case resp.StatusCode == http.StatusProxyAuthRequired && x.server.relay != nil:
			return nil, x.server.relay.failed(errCredentials)
		case resp.StatusCode >= http.StatusOK, resp.StatusCode == http.StatusSwitchingProtocols:
			return resp, nil
		case x.req.ProtoAtLeast(1, 1):
			if err := x.sendHead(resp, nil); err != nil {
				return nil, err
			}
		}
	}
}

// sendHead passes on a response's head, with hop in place of its hop-by-hop fields.
func (x *exchange) sendHead(resp *http.Response, hop http.Header) error {
	removeHopByHop(resp.Header)
	maps.Copy(resp.Header, hop)
	_, reason, _ := strings.Cut(resp.Status, " ")
	return x.client.send(responseHead(resp.StatusCode, reason, resp.Header))
}

func (x *exchange) switchProtocols(resp *http.Response) error {
	x.stopUpload()
	if err := x.sendHead(resp, upgradeFields(resp.Header)); err != nil {
		return err
	}
	tunnel(x.client, x.server.stream)
	return nil
}

// download passes on the response. Once its head is sent, a failure can only
// show as a body cut short.
func (x *exchange) download(resp *http.Response) (keepAlive bool, err error) {
	if resp.StatusCode >= http.StatusBadRequest && x.server.relay.hasCredentials() {
		return false, x.client.send(x.server.relay.redact(resp))
	}
	keepAlive, hop := wantsKeepAlive(x.req), http.Header{}
	var copyBody func() error
	switch {
	case resp.Body == http.NoBody:
		copyBody = func() error { return nil }
	case resp.ContentLength > 0: // Copying from the socket allows splice(2).
		copyBody = func() error { return x.server.copyTo(x.client, resp.ContentLength) }
	case resp.TransferEncoding != nil && x.req.ProtoAtLeast(1, 1):
		hop.Set("Transfer-Encoding", "chunked")
		if len(resp.Trailer) > 0 {
			hop.Set("Trailer", strings.Join(slices.Sorted(maps.Keys(resp.Trailer)), ", "))
		}
		copyBody = func() error { return copyChunked(x.client, x.server.stream) }
	case resp.TransferEncoding != nil: // An old client knows no chunks.
		keepAlive = false
		copyBody = func() error { return readChunks(x.client.conn, x.server.in) }
	default: // The body ends with the connection.
		keepAlive = false
		copyBody = func() error {
			_, err := io.Copy(x.client.conn, x.server.in)
			if errors.Is(err, syscall.ECONNRESET) { // Nothing else would show that it was cut short.
				x.client.reset()
			}
			return err
		}
	}
	if !keepAlive {
		hop.Set("Connection", "close")
	}
	return x.sendHead(resp, hop) == nil && copyBody() == nil && keepAlive, nil
}
