//go:build linux

package serve

import (
	"encoding/json"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
)

// about names the request that a notification is for.
type about struct {
	ID jsonrpc.ID `json:"id"`
}

func (a about) request() jsonrpc.ID { return a.ID }

type (
	inputParams struct {
		about
		Data []byte `json:"data"`
		End  bool   `json:"end"`
	}
	outputParams struct {
		about
		Stream string `json:"stream"`
		Data   []byte `json:"data"`
	}
	ackParams struct {
		about
		Stream string `json:"stream"`
		Bytes  uint32 `json:"bytes"`
	}
	signalParams struct {
		about
		Signal signal `json:"signal"`
	}
	resizeParams struct {
		about
		size
	}
)

// Notification implements jsonrpc.Handler.
func (s *server) Notification(method string, params json.RawMessage) error {
	switch method {
	case "input":
		return s.failOn(deliver(s, params, (*call).input), params)
	case "ack":
		return deliver(s, params, (*call).ack)
	case "signal":
		return deliver(s, params, (*call).signal)
	case "resize":
		return deliver(s, params, (*call).resize)
	case "cancel":
		return deliver(s, params, (*call).cancel)
	default:
		return jsonrpc.Errorf(jsonrpc.MethodNotFound, "there is no notification %.100q; a request needs an id", method)
	}
}

// deliver gives a notification to the call that it names, unless that has been answered.
func deliver[P interface{ request() jsonrpc.ID }](s *server, params json.RawMessage, to func(*call, P) error) error {
	var p P
	err := jsonrpc.Decode(params, &p)
	if err == nil && p.request() == "" {
		return missing("id")
	}
	if r := s.conn.Pending(p.request()); err == nil && r != nil {
		if c, ok := r.State.(*call); ok {
			err = to(c, p)
		}
	}
	return err
}

// failOn ends the request that some bad input was for. With a gap in its input, it could write a damaged file.
func (s *server) failOn(err error, params json.RawMessage) error {
	var a about
	if err != nil && json.Unmarshal(params, &a) == nil {
		if r := s.conn.Pending(a.ID); r != nil {
			r.Cancel(err)
			return nil
		}
	}
	return err
}

func (c *call) input(p inputParams) error {
	if c.stdin == nil {
		return invalid("the request %s takes no input", c.ID)
	}
	return c.stdin.add(p.Data, p.End)
}

func (c *call) ack(p ackParams) error {
	switch p.Stream {
	case "stdout":
		c.stdout.acknowledge(p.Bytes)
	case "stderr":
		c.stderr.acknowledge(p.Bytes)
	default:
		return invalid(`"stream" must be "stdout" or "stderr"`)
	}
	return nil
}

func (c *call) cancel(about) error {
	c.Cancel(nil)
	return nil
}
