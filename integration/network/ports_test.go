//go:build linux

package network_test

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// The conversation switches protocols as a WebSocket does. The server then
// answers in capitals, and only once the client has closed its half.
const (
	switched = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"

	shoutingServer = `
import socket, sys
server = socket.create_server((sys.argv[1], int(sys.argv[2])), family=socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET)
print("ready", flush=True)
conn, _ = server.accept()
reader = conn.makefile("rb")
while reader.readline().strip(): pass
conn.sendall(b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
conn.sendall(reader.read().upper())`

	quietClient = `
import socket, sys
conn = socket.create_connection((sys.argv[1], int(sys.argv[2])))
conn.sendall(b"GET %s HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n" % sys.argv[3].encode())
reader = conn.makefile("rb")
print(reader.readline().split()[1].decode())
while reader.readline().strip(): pass
conn.sendall(b"frame")
conn.shutdown(socket.SHUT_WR)
print(reader.read().decode())`
)

// shout is the server's side of the conversation.
func shout(conn *net.TCPConn) {
	in := bufio.NewReader(conn)
	for line := "first"; len(line) > len("\r\n"); {
		line, _ = in.ReadString('\n')
	}
	_, _ = io.WriteString(conn, switched)
	heard, _ := io.ReadAll(in)
	_, _ = conn.Write(bytes.ToUpper(heard))
}

// converse is the client's.
func converse(t *testing.T, address string) {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	rig.Must(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	rig.Must(t, err)
	_, err = io.ReadFull(conn, make([]byte, len(switched)))
	rig.Must(t, err)
	_, err = conn.Write(bytes.Repeat([]byte("frame"), 200_000))
	rig.Must(t, err)
	rig.Must(t, conn.(*net.TCPConn).CloseWrite())
	if answer, err := io.ReadAll(conn); err != nil || !bytes.Equal(answer, bytes.Repeat([]byte("FRAME"), 200_000)) {
		t.Fatalf("got %d bytes, %.20q: %v", len(answer), answer, err)
	}
}

func onEachLoopback(t *testing.T, test func(t *testing.T, server, client string)) {
	rig.Need(t, "python3")
	for _, server := range []string{"127.0.0.1", "::1"} {
		for _, client := range []string{"127.0.0.1", "::1"} {
			t.Run(client+" to "+server, func(t *testing.T) {
				t.Parallel()
				test(t, server, client)
			})
		}
	}
}

func TestPublish(t *testing.T) {
	t.Parallel()
	onEachLoopback(t, func(t *testing.T, server, client string) {
		w, port := rig.New(t), sparePort()
		running := w.Start(w.Cmd("run", "--publish", port+":8000", "--", "python3", "-c", shoutingServer, server, "8000"))
		if conn, err := net.Dial("tcp", "127.0.0.2:"+port); err == nil {
			t.Errorf("the port is open on every address, such as %v", conn.RemoteAddr())
		}
		// The server exits as soon as it has written, and its last bytes must still arrive.
		converse(t, net.JoinHostPort(client, port))
		running.Wait().OK().Quiet()
		w.Sh("true", "--publish", port).OK()
	})
}

func TestHostPort(t *testing.T) {
	t.Parallel()
	onEachLoopback(t, func(t *testing.T, server, client string) {
		w, port := rig.New(t), serve(t, net.JoinHostPort(server, sparePort()), shout)
		w.Run("run", "--host-port", sparePort(), "--", "python3", "-c", quietClient, client, port, "/").Exits(1).Says("ConnectionRefusedError")
		w.Run("run", "--host-port", port, "--", "python3", "-c", quietClient, client, port, "/").OK().Prints("101\nFRAME\n")
	})
}

func TestUpgradeThroughTheProxy(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	w, target := rig.New(t), "127.0.0.1:"+serve(t, "127.0.0.1:0", shout)
	w.Write("client.py", quietClient)
	w.Sh("python3 client.py 127.0.0.1 ${HTTP_PROXY##*:} http://"+target+"/", "--allow-host", target).OK().Prints("101\nFRAME\n")
}

func TestLowPortInside(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	w := rig.New(t)
	w.Sh("probe tcp 80; probe tcp 81", "--host-port", "80").OK().Prints("ok\nECONNREFUSED\n")
	if rig.IsRoot() { // Nobody else can start the host's server.
		w.Run("run", "--host-port", serve(t, "127.0.0.1:443", shout), "--", "python3", "-c", quietClient, "127.0.0.1", "443", "/").OK().Prints("101\nFRAME\n")
	} else {
		w.Sh("echo ran", "--publish", "80").Refused("port 80", "permission denied", "1024")
	}
}

func TestTakenPortIsRefusedFirst(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"127.0.0.1", "[::1]", "0.0.0.0"} {
		w, port := rig.New(t), serve(t, address+":"+sparePort(), shout)
		result, report := w.Report("run", "--publish", port, "-c", "touch ran")
		if result.Refused(port); report.Error.Code != "port-in-use" || w.Exists("ran") {
			t.Errorf("%s: got %+v; the command ran: %v", address, report.Error, w.Exists("ran"))
		}
		w.Sh("touch ran", "--publish", sparePort()+":"+port).OK()
	}
}

func TestProxyAvoidsGrantedPorts(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Sh("echo $HTTP_PROXY", "--allow-host", "a.example.com", "--host-port", "61080", "--publish", sparePort()+":61081").OK().Prints("http://127.0.0.1:61082\n")
}

func TestOutputWrittenBeforeExitArrives(t *testing.T) {
	t.Parallel()
	rig.Need(t, "bash")
	heard := make(chan int64, 20)
	port := serve(t, "127.0.0.1:0", func(conn *net.TCPConn) {
		n, _ := io.Copy(io.Discard, conn)
		heard <- n
	})
	rig.New(t).Run("run", "--host-port", port, "--", "bash", "-c", "for i in {1..20}; do printf %50000s >/dev/tcp/127.0.0.1/"+port+"; done").OK()
	rig.Eventually(t, "every connection has arrived", func() bool { return len(heard) == cap(heard) })
	for range cap(heard) {
		if n := <-heard; n != 50000 {
			t.Errorf("%d bytes arrived", n)
		}
	}
}
