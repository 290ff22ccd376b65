//go:build !linux

package proxy

import "net"

// splice leaves all copying to the caller: only Linux has the system call.
func splice(_, _ net.Conn, _ int64) (int64, error) { return 0, nil }

func queues(net.Conn) (open bool, unsent, unread int) { return false, 0, 0 }
