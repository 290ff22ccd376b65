//go:build linux

// Package mcp gives a host of the Model Context Protocol one sandbox as tools.
//
// Every argument of a tool is the model's, and so is hostile. None of them reaches the policy.
package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
)

// versions are the revisions of the protocol that are spoken, the newest first.
var versions = [...]string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

const instructions = "These tools work in one Linux sandbox, whose files, /tmp and background processes last from call to call. " +
	"When its policy denies something, the result names the flags that would allow it. Only the user can grant those, so ask."

// object is a JSON object that is only written.
type object = map[string]any

// Options are what the server needs from its process.
type Options struct {
	Release string // Airlock's version
	Policy  outer.Policy
	Notices io.Writer // gets lines for the user
}

type server struct {
	Options
	conn    *jsonrpc.Conn
	sandbox *sandbox
}

// Serve starts the sandbox and serves one host. It returns once the sandbox has ended.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	options.Policy.Explain = true
	box, err := startSandbox(ctx, options.Policy, options.Notices)
	if err != nil {
		return err
	}
	s := &server{Options: options, sandbox: box}
	defer s.sandbox.stop()
	s.conn = jsonrpc.NewConn(ctx, s)
	s.conn.Serve(in, out)
	return nil
}

// Request implements jsonrpc.Handler.
func (s *server) Request(r *jsonrpc.Request) (jsonrpc.Work, error) {
	var p struct { // Any other key is allowed.
		ProtocolVersion string          `json:"protocolVersion"`
		Name            string          `json:"name"`
		Arguments       json.RawMessage `json:"arguments"`
	}
	if json.Unmarshal(r.Params, &p) != nil {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, `"name" and "protocolVersion" must be strings`)
	}
	var result any
	switch r.Method {
	case "initialize":
		result = object{
			"protocolVersion": versions[max(0, slices.Index(versions[:], p.ProtocolVersion))],
			"capabilities":    object{"tools": object{}},
			"serverInfo":      object{"name": "airlock", "version": s.Release},
			"instructions":    instructions,
		}
	case "ping":
	case "tools/list":
		result = object{"tools": s.tools()}
	case "tools/call":
		return s.call(r.Context, p.Name, p.Arguments)
	default:
		return nil, jsonrpc.Errorf(jsonrpc.MethodNotFound, "there is no method %.100q", r.Method)
	}
	return func() (any, error) { return result, nil }, nil
}

func (s *server) call(ctx context.Context, name string, arguments json.RawMessage) (jsonrpc.Work, error) {
	tools := s.tools()
	i := slices.IndexFunc(tools, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return nil, jsonrpc.Errorf(jsonrpc.InvalidParams, "there is no tool %.100q", name)
	}
	return func() (any, error) {
		box, err := s.sandbox.use()
		var r *result
		if err == nil {
			r, err = tools[i].call(ctx, box, arguments)
		}
		if ctx.Err() != nil {
			return nil, jsonrpc.ErrNoAnswer // As the protocol has it for a cancelled request.
		} else if err != nil {
			r = failure(err)
		}
		return r, nil
	}, nil
}

// Notification implements jsonrpc.Handler. The protocol has an unknown or bad one ignored.
func (s *server) Notification(method string, params json.RawMessage) error {
	var p struct {
		RequestID jsonrpc.ID `json:"requestId"`
	}
	if method == "notifications/cancelled" && json.Unmarshal(params, &p) == nil {
		if r := s.conn.Pending(p.RequestID); r != nil {
			r.Cancel(nil)
		}
	}
	return nil
}

// Describe implements jsonrpc.Handler.
func (*server) Describe(err error) *jsonrpc.Error {
	if e, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return e
	}
	return jsonrpc.Errorf(jsonrpc.ServerError, "%v", err)
}
