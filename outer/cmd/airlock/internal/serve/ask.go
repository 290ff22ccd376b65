//go:build linux

package serve

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"
)

const (
	usualAskTimeout = time.Minute
	maxAskTimeout   = 2 * time.Minute // no connection waits longer
)

// ask puts a refused host to the client. Anything but a clear yes is no.
func (s *server) ask(ctx context.Context, box *sandbox, target string, limit time.Duration) bool {
	ctx, release := context.WithTimeout(ctx, cmp.Or(limit, usualAskTimeout))
	defer release()
	host, portText, _ := net.SplitHostPort(target) // It is valid.
	port, _ := strconv.Atoi(portText)
	var answer map[string]any
	id, err := s.conn.Call(ctx, "ask", object{"sandbox": box.number, "target": target, "host": host, "port": port}, &answer)
	if err != nil && ctx.Err() != nil {
		s.conn.Notify("cancel", about{id})
	}
	return err == nil && answer["allow"] == true
}
