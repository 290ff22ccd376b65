//go:build linux

package proxy

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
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

func TestServersResetFollowsItsData(t *testing.T) {
	body := strings.Repeat("x", 8<<20) // More than the sockets hold.
	for _, tunnelled := range []bool{true, false} {
		w := newTestNetwork(t)
		server := w.server(func(p *peer) {
			_, _ = p.in.ReadString('\n')
			p.say("HTTP/1.1 200 OK||" + body).reset()
		})
		client := w.client(w.proxy(server))
		if tunnelled {
			client.connect(server)
		}
		got, err := io.ReadAll(client.say("GET http://" + server + "/ HTTP/1.1||").in)
		if !strings.HasSuffix(string(got), body) || !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("tunnelled %v: got %d bytes, then %v", tunnelled, len(got), err)
		}
	}
}
