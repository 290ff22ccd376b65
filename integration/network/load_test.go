//go:build linux

package network_test

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestManyConnectionsAtOnce(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	var all sync.WaitGroup
	all.Add(500)
	target := "127.0.0.1:" + serve(t, "127.0.0.1:0", func(conn *net.TCPConn) {
		all.Done()
		all.Wait() // None is answered until all are open.
		_, _ = io.WriteString(conn, "done")
	})
	rig.New(t).Run("run", "--allow-host", target, "--", "python3", "-c", `
import os, socket, sys
conns = [socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2]))) for _ in range(500)]
for c in conns: c.sendall(b"CONNECT %s HTTP/1.1\r\n\r\n" % sys.argv[1].encode())
print(sum(c.makefile("rb").read().endswith(b"\r\n\r\ndone") for c in conns))`, target).OK().Quiet().Prints("500\n")
}

func TestBrokenClientsLeaveTheProxyAlive(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	s := plainSite(t)
	rig.New(t).Run("run", "--allow-host", s.at("127.0.0.1"), "--", "python3", "-c", `
import os, random, resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
def dial(): return socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2])))
def ask(data):
    with dial() as c:
        c.sendall(data)
        c.shutdown(socket.SHUT_WR)
        return c.makefile("rb").read()
get = b"GET %s/ HTTP/1.1\r\nHost: a\r\nConnection: close\r\n" % sys.argv[1].encode()
status = lambda data: ask(data).split()[1].decode()

print(status(b"\x16\x03\x01"), status(b"nonsense\r\n\r\n"), status(get + b"X: " + b"x" * 70000 + b"\r\n\r\n"))
random.seed(1)
for start in [b"", b"\x05", b"\x05\x01\x00\x05\x01\x00\x09", b"GET "] * 25: ask(start + random.randbytes(200))
print(status(get + b"\r\n"))

idle = [dial() for _ in range(1024)]
print(status(b""))
for c in idle: c.close()
while (last := status(get + b"\r\n")) == "503": pass
print(last)`, s.URL).OK().Prints("400 400 431\n200\n503\n200\n").Says("airlock: ", "1024")
}
