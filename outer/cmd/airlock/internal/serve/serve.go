//go:build linux

// Package serve offers package outer as JSON-RPC. docs/serve.md has the protocol.
package serve

import (
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
	"github.com/airlock/airlock/shared/fault"
)

// protocolVersion changes only if a client of the old one would break.
const protocolVersion = 1

// Options are what the server needs from its process.
type Options struct {
	Release string // Airlock's version
	// EndWithParent makes the end of the parent process end Serve's context.
	EndWithParent func()
}

type server struct {
	Options
	conn    *jsonrpc.Conn
	greeted bool

	mu          sync.Mutex
	sandboxes   map[int]*sandbox
	lastSandbox int
}

// Serve serves one client. It returns once all that the client started has ended.
func Serve(ctx context.Context, in io.Reader, out io.Writer, options Options) {
	s := &server{Options: options, sandboxes: map[int]*sandbox{}}
	s.conn = jsonrpc.NewConn(ctx, s)
	s.conn.Serve(in, out)
}

// method decodes a request, and returns its work.
type method func(*call) (jsonrpc.Work, error)

var methods = sync.OnceValue(func() map[string]method {
	return map[string]method{
		"start":         withParams((*call).start),
		"attach":        withParams((*call).attach),
		"allow":         withParams((*call).allow),
		"stop":          withParams((*call).stop),
		"list":          withParams((*call).list),
		"run":           withParams((*call).run),
		"files.read":    withParams((*call).readFile),
		"files.write":   withParams((*call).writeFile),
		"files.list":    withParams((*call).listFiles),
		"files.walk":    withParams((*call).walkFiles),
		"files.stat":    withParams((*call).statFile),
		"files.remove":  withParams((*call).removeFile),
		"draft.list":    withParams((*call).listDrafts),
		"draft.changes": withParams((*call).draftChanges),
		"draft.diff":    withParams((*call).diffDraft),
		"draft.apply":   withParams((*call).applyDraft),
		"draft.discard": withParams((*call).discardDraft),
		"draft.undo":    withParams((*call).undo),
		"agents":        withParams((*call).agents),
		"doctor":        withParams((*call).doctor),
		"pin":           withParams((*call).pin),
		"dry_run":       withParams((*call).dryRun),
		"clean":         withParams((*call).clean),
	}
})

// withParams makes a method of a function that takes its params as a struct.
func withParams[P any](do func(*call, P) (any, error)) method {
	return func(c *call) (jsonrpc.Work, error) {
		var params P
		if err := jsonrpc.Decode(c.Params, &params); err != nil {
			return nil, err
		}
		if p, ok := any(params).(preparer); ok {
			p.prepare(c)
		}
		return func() (any, error) { return c.finish(do(c, params)) }, nil
	}
}

// preparer is params that open a call to notifications, which may be next in line.
type preparer interface{ prepare(*call) }

// Request implements jsonrpc.Handler.
func (s *server) Request(r *jsonrpc.Request) (jsonrpc.Work, error) {
	switch m := methods()[r.Method]; {
	case r.Method == "hello":
		return s.hello(r.Params)
	case !s.greeted:
		return nil, jsonrpc.Errorf(jsonrpc.InvalidRequest, `the first request must be hello, with {"version": %d}`, protocolVersion)
	case m == nil:
		return nil, jsonrpc.Errorf(jsonrpc.MethodNotFound, "there is no method %.100q", r.Method)
	default:
		return m(newCall(s, r))
	}
}

func (s *server) hello(params json.RawMessage) (jsonrpc.Work, error) {
	var p struct {
		Version       *int `json:"version"`
		EndWithParent bool `json:"end_with_parent"`
	}
	switch err := jsonrpc.Decode(params, &p); {
	case p.Version != nil && *p.Version != protocolVersion: // First, since that explains any unknown key.
		return nil, fault.New(outer.ErrFeatureUnavailable, "airlock %s speaks version %d of the protocol, not %d", s.Release, protocolVersion, *p.Version).
			WithHint("upgrade Airlock or the client, whichever is older")
	case err != nil:
		return nil, err
	case p.Version == nil:
		return nil, missing("version")
	case p.EndWithParent:
		s.EndWithParent()
	}
	s.greeted = true
	return func() (any, error) {
		return object{"version": protocolVersion, "airlock": s.Release, "window": window}, nil
	}, nil
}
