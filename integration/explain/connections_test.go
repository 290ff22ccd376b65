//go:build linux

package explain_test

import (
	"net"
	"strconv"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func listen(t *testing.T, network, address string) net.Listener {
	l, err := net.Listen(network, address)
	rig.Must(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func connects(how string) string { return `test "$(probe ` + how + `)" = ok` }

func TestHostLoopback(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"", "--allow-host example.com"} {
		port := strconv.Itoa(listen(t, "tcp", "127.0.0.1:0").Addr().(*net.TCPAddr).Port)
		denialCase{flags: flags, script: connects("tcp " + port), target: "127.0.0.1:" + port, rule: "--net none", allow: "--host-port " + port}.check(t, newWorld(t), "connect")
	}
}

func TestOtherLoopbackAddress(t *testing.T) {
	t.Parallel()
	rig.Need(t, "bash")
	w, address := newWorld(t), listen(t, "tcp", "127.0.0.2:0").Addr().(*net.TCPAddr)
	port := strconv.Itoa(address.Port)
	denialCase{script: "bash -c ': >/dev/tcp/127.0.0.2/" + port + "'", target: address.String(), rule: "--net none", allow: "--net host"}.check(t, w, "connect")
	result, report := explained(w, "probe tcp "+port)
	wantNone(t, result.OK().Prints("ECONNREFUSED\n"), report)
}

// The tests' own network has only loopback, so this address leads nowhere under any flag.
func TestOtherHost(t *testing.T) {
	t.Parallel()
	rig.Need(t, "bash")
	w := newWorld(t)
	const script = "bash -c ': >/dev/tcp/192.0.2.1/80'"
	result, report := explained(w, script)
	result.Exits(1).Says("airlock: denied connect 192.0.2.1:80 (--net none); allow with --net host; --allow-host HOST is narrower")
	result, report = explained(w, script, report.Denials[0].Allow...)
	wantNone(t, result.Exits(1), report)
	result, report = explained(w, script, "--allow-host", "example.com")
	result.Exits(1).Says("airlock: denied connect 192.0.2.1:80 (not in --allow-host); allow with --allow-host 192.0.2.1:80")
	result, report = explained(w, script, report.Denials[0].Allow...)
	wantNone(t, result.Exits(1), report)
}

func TestUnixSockets(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"private", "brokered", "none", "any"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w, flags := newWorld(t), "--unix-sockets "+mode
			if mode == "private" && rig.LandlockABI() < 9 {
				w.Sh("echo ran", "--explain", "--unix-sockets", mode).Refused("needs Landlock ABI 9")
				return
			}
			for _, name := range []string{"$O/s", "$T/s", "@$O"} {
				listen(t, "unix", expand(w, name))
			}
			if mode == "none" {
				// It fails before it names a socket.
				denialCase{flags: flags, script: connects("unix $O/s"), target: "any Unix socket", rule: flags, allow: "--unix-sockets any", hint: "host's sockets"}.check(t, w, "connect")
				return
			}
			path := denialCase{flags: flags, script: connects("unix $O/s"), target: "$O/s", rule: flags, allow: "--allow-socket $O/s"}
			if mode == "any" {
				result, report := explained(w, expand(w, path.script), "--unix-sockets", mode)
				wantNone(t, result.OK(), report)
			} else {
				path.check(t, w, "connect")
			}
			denialCase{flags: flags, script: connects("unix $T/s"), target: "$T/s", rule: "private /tmp", allow: "--allow-socket $T/s"}.check(t, w, "connect")
			denialCase{
				flags: flags, script: connects("unix @$O"), target: "@$O", rule: "abstract sockets are private", allow: "--net host --unix-sockets any",
			}.check(t, w, "connect")
		})
	}
}

func TestOwnServersAreNoDenial(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	w := newWorld(t)
	// The host has servers of the same names.
	port := strconv.Itoa(listen(t, "tcp", "127.0.0.1:0").Addr().(*net.TCPAddr).Port)
	listen(t, "unix", "@"+w.Root)
	w.Write("own.py", `
import socket, sys
for family, address in (socket.AF_INET, ("127.0.0.1", int(sys.argv[1]))), (socket.AF_UNIX, "\0" + sys.argv[2]), (socket.AF_UNIX, "s"):
    server = socket.socket(family); server.bind(address); server.listen()
    socket.socket(family).connect(address)
socket.socket(socket.AF_INET, socket.SOCK_DGRAM).connect(("127.0.0.1", 9))`)
	result, report := explained(w, "python3 -B own.py "+port+" "+w.Root)
	wantNone(t, result.OK(), report)
}
