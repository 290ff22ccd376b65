//go:build linux

package proxy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestIdleTunnelsHoldNoPipes(t *testing.T) {
	const tunnels = 100
	w := newTestNetwork(t)
	data := strings.Repeat("x", 256<<10)
	server := w.server(func(s *peer) { echo(s.say(data)) })
	proxy := w.proxy(server)
	before := openPipes(t)
	for range tunnels {
		w.client(proxy).connect(server).hear(data)
	}
	if added := openPipes(t) - before; added >= tunnels {
		t.Errorf("%d idle tunnels hold %d pipes", tunnels, added)
	}
}

func openPipes(t *testing.T) int {
	links, err := filepath.Glob("/proc/self/fd/*")
	check(t, err)
	pipes := map[string]bool{}
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, "pipe:") {
			pipes[target] = true
		}
	}
	return len(pipes)
}
