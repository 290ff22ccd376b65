package proxy

import (
	"errors"
	"fmt"
	"os"
)

// serveHTTP handles a client's requests one after another, each checked afresh.
func (p *Proxy) serveHTTP(client *stream) {
	for {
		again, err := p.serveRequest(client)
		if err != nil {
			answer(client, err)
		}
		if !again {
			return
		}
		client.readWithin(idleTimeout)
		if _, err := client.in.Peek(1); err != nil {
			return
		}
		client.readWithin(p.headTimeout)
	}
}

// serveRequest returns an error only while the client still awaits a response.
func (p *Proxy) serveRequest(client *stream) (again bool, err error) {
	req, err := readRequest(client.in)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return false, &failure{status: statusTimeout, message: fmt.Sprintf("the headers took over the limit of %v", p.headTimeout)}
	} else if err != nil {
		return false, err
	}
	client.readAtLeisure()

	server, err := p.connect(req.target, req.traffic())
	if err != nil {
		return false, err
	}
	defer server.release()
	if req.method != methodConnect {
		return (&exchange{client: client, server: server, req: req}).run()
	}
	if client.send("HTTP/1.1 200 Connection established\r\n\r\n") == nil {
		tunnel(client, server.stream)
	}
	return false, nil
}
