//go:build linux

package serve

import (
	"context"
	"errors"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
)

// call is a request that is being served.
type call struct {
	*server
	*jsonrpc.Request

	stdout, stderr *output
	stdin          *input   // nil unless it takes input
	process        *process // nil unless it runs a command
}

func newCall(s *server, r *jsonrpc.Request) *call {
	c := &call{server: s, Request: r}
	c.stdout, c.stderr = newOutput(c, "stdout"), newOutput(c, "stderr")
	r.State = c
	return c
}

// finish ends the streams, so that nothing follows the answer, and
// replaces an error that only follows from a cancellation by its cause.
func (c *call) finish(result any, err error) (any, error) {
	c.stdout.close()
	c.stderr.close()
	if c.stdin != nil {
		c.stdin.close()
	}
	cause := context.Cause(c.Context)
	if _, misuse := errors.AsType[*jsonrpc.Error](cause); misuse || cause != nil && errors.Is(err, context.Canceled) {
		return nil, cause
	}
	return result, err
}
