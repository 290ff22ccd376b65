package proxy

import (
	"errors"
	"os"
	"strings"
	"sync"
)

// exchange is one plain HTTP request and its response.
type exchange struct {
	client *stream
	server *link
	req    *request

	uploading sync.WaitGroup
	uploadErr error // valid after stopUpload
}

// run reports whether the client's connection can carry another request.
func (x *exchange) run() (again bool, err error) {
	if x.server.relay.hasCredentials() && strings.EqualFold(x.req.method, "TRACE") {
		return false, malformed("TRACE is refused: it would echo the credentials of the host's proxy")
	}
	if err := x.server.send(x.req.head(x.server.relay)); err != nil {
		return false, badGateway("%s closed the connection", x.req.target)
	}
	// The body travels while the response is read: a client may wait for
	// "100 Continue", and a server may answer before it has read everything.
	x.uploading.Go(x.upload)
	resp, err := x.finalResponse()
	if err == nil && resp.code == codeSwitching {
		return false, x.switchProtocols(resp)
	}
	if err == nil {
		again, err = x.download(resp)
	}
	x.server.release() // Ends an upload that the server has stopped reading.
	x.stopUpload()
	if err != nil && isBadInput(x.uploadErr) {
		err = x.uploadErr
	}
	// After half a body, what the client sends next is not a request.
	return again && x.uploadErr == nil, err
}

// upload sends the body, then watches for the client to hang up, which a server
// with an endless response needs to hear.
func (x *exchange) upload() {
	var err error
	if x.req.hasBody() {
		err = copyBody(x.server.stream, x.client, x.req.body)
		x.uploadErr = err
	}
	if err == nil {
		_, err = x.client.in.Peek(1)
	}
	switch {
	case isBadInput(err):
		x.server.release()
	case err != nil && !errors.Is(err, os.ErrDeadlineExceeded):
		x.server.closeWrite()
	}
}

func (x *exchange) stopUpload() {
	x.client.readWithin(0)
	x.uploading.Wait()
}

func isBadInput(err error) bool {
	return hasStatus(err, statusMalformed) || hasStatus(err, statusTooLarge)
}

// finalResponse passes on interim responses and returns the one after them.
func (x *exchange) finalResponse() (*response, error) {
	for {
		resp, err := readResponse(x.server.in)
		switch {
		case isBadInput(err):
			return nil, x.badResponse(err)
		case err != nil:
			return nil, badGateway("%s closed the connection without a response", x.req.target)
		case resp.code == codeSwitching && x.req.traffic() != upgrading:
			return nil, x.badResponse(errors.New("it switched protocols unasked"))
		case resp.code == codeProxyAuth && x.server.relay != nil:
			return nil, x.server.relay.failed(errCredentials)
		case !resp.isInterim():
			return resp, nil
		case x.req.version == http11:
			if err := x.client.send(resp.head(nil)); err != nil {
				return nil, err
			}
		}
	}
}

func (x *exchange) switchProtocols(resp *response) error {
	x.stopUpload()
	if err := x.client.send(resp.head(resp.fields.upgrade())); err != nil {
		return err
	}
	tunnel(x.client, x.server.stream)
	return nil
}

// download passes on the response. Once its head is sent, a failure can only
// show as a body cut short.
func (x *exchange) download(resp *response) (again bool, err error) {
	if resp.isError() && x.server.relay.hasCredentials() {
		return false, x.client.send(x.server.relay.redact(resp))
	}
	body, err := readFraming(resp.version, resp.fields)
	if err != nil {
		return false, x.badResponse(err)
	}
	own := body.fields()
	if !resp.hasBody(x.req.method) {
		body = 0
	}
	again = x.req.keepsAlive() && body != unframed
	if !again {
		own = append(own, field{"Connection", "close"})
	}
	sent := x.client.send(resp.head(own)) == nil && copyBody(x.client, x.server.stream, body) == nil
	return again && sent, nil
}

func (x *exchange) badResponse(cause error) error {
	return badGateway("bad response from %s: %v", x.req.target, cause)
}
