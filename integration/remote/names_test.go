//go:build linux

package remote_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

func TestPlainConnectReachesWhatIsAllowed(t *testing.T) {
	h := newHost(t)
	byName, byAddress, listed := h.name("db.example.com", rig.PublicAddress()), rig.PrivateAddress().String(), rig.PrivateAddress().String()
	h.etcHosts += listed + " build.example.com build\n"
	for _, address := range []string{byName + ":5432", byName + ":22", byAddress + ":7", listed + ":7"} {
		h.serve(address, greet)
	}
	for target, rule := range map[string]string{
		"db.example.com:5432": "db.example.com", "DB.example.com.:22": "*.example.com:22", byAddress + ":7": byAddress,
		"[::ffff:" + byAddress + "]:7": byAddress, "build:7": "build", "build.example.com:7": "build.example.com:7",
	} {
		h.sh("probe dial '"+target+"'", "--allow-host", rule).OK().Quiet().Prints("hello\nok\n")
	}
	for target, want := range map[string]string{
		"db.example.com:22": "db.example.com:22", byName + ":5432": byName + ":5432", "build:7": "build.example.com:7", "[2001:db8::1]:7": "[2001:db8::1]:7",
	} {
		h.sh("probe dial '"+target+"'", "--allow-host", "db.example.com:5432").OK().Prints("EACCES\n").Says("denied connect "+want+" (not in --allow-host); allow with --allow-host ", want)
	}
	h.sh("probe dial db.example.com:1", "--allow-host", "db.example.com").OK().Quiet().Prints("ECONNREFUSED\n")
	h.sh("probe dial absent.example.com:1", "--allow-host", "*.example.com").OK().Quiet().Shows("no such host")
	h.sh("probe dial " + byAddress + ":7").OK().Prints("ENETUNREACH\n")
}

func TestUnlistedNameIsNeverAskedAbout(t *testing.T) {
	rig.Need(t, "getent")
	h := newHost(t)
	h.serve(h.name("db.example.com", rig.PublicAddress())+":7", greet)
	h.name("other.example.com", rig.PublicAddress())
	const denied = "airlock: denied connect other.example.com (not in --allow-host); allow with --allow-host other.example.com\n"
	for _, settings := range []string{"", "search a.test b.a.test\n", "search a.test b.test\noptions ndots:5\n", "options use-vc\n"} {
		plain := h.resolvConf
		h.resolvConf += settings
		script := "getent ahosts other.example.com; probe dial other.example.com:7 | grep -c 'no such host'"
		if settings != "options use-vc\n" { // The host's server has no TCP.
			script += "; probe dial db.example.com:7 >/dev/null"
		}
		if result := h.sh(script, "--allow-host", "db.example.com").OK().Prints("1\n"); result.Stderr != denied {
			t.Errorf("with %q, want the one line %q:\n%v", settings, denied, result)
		}
		h.resolvConf = plain
	}
	if asked := h.questions(); !strings.Contains(asked, "db.example.com") || strings.Contains(asked, "other") {
		t.Errorf("the host's server was asked about %q", asked)
	}
	h.sh("getent ahostsv4 other.example.com", h.report().Denials[0].Allow...).OK().Quiet().Shows("198.18.")
}

func TestSearchDomainsWorkAsOnTheHost(t *testing.T) {
	h := newHost(t)
	h.resolvConf += "search a.test b.test\n"
	h.serve(h.name("db.b.test", rig.PrivateAddress())+":7", greet)
	for _, rule := range []string{"db", "db.b.test", "*.test"} {
		h.sh("probe dial db:7", "--allow-host", rule).OK().Quiet().Prints("hello\nok\n")
	}
	h.sh("probe dial db.b.test:7", "--allow-host", "other").Says("--allow-host db.b.test\n")
}

func TestDenyWinsUnderASearchDomain(t *testing.T) {
	rig.Need(t, "curl")
	h := newHost(t)
	h.resolvConf += "search example.com b.test\n"
	listed := rig.PublicAddress().String()
	h.etcHosts += listed + " build\n"
	h.web(listed+":80", nil, http.HandlerFunc(hello))
	for _, name := range []string{"api.example.com", "other.test", "db.b.test"} {
		h.site(name, http.HandlerFunc(hello))
	}
	for _, deny := range []string{"api.example.com", "api.example.com:80", "*.example.com"} {
		for _, how := range []string{"", noProxy} {
			h.sh(how+"! curl -fs http://api", "--net", "public", "--deny-host", deny).OK().Prints("").Says("--deny-host " + deny)
			h.sh(how+"curl -fsS http://other.test http://db http://build", "--net", "public", "--deny-host", deny).OK().Prints("hello\nhello\nhello\n")
		}
	}
}

func TestSearchDomainHidesNoNameBehindAProxy(t *testing.T) {
	rig.Need(t, "getent")
	h := newHost(t)
	h.resolvConf += "search corp.test\noptions ndots:5\n"
	h.Env = append(h.Env, "HTTPS_PROXY=http://"+h.serve("127.0.0.1:0", func(net.Conn) {}))
	for name, want := range map[string]string{"a.example.com": "a.example.com", "db": "db.corp.test", "db.eu": "db.eu.corp.test"} {
		h.sh("getent ahostsv4 "+name+" >/dev/null; getent hosts 198.18.0.2", "--allow-host", "a.example.com", "--allow-host", "*.corp.test").OK().Shows(" " + want + "\n")
	}
}

func TestAnyNameServerIsAnsweredInside(t *testing.T) {
	rig.Need(t, "getent")
	h := newHost(t)
	h.Env = append(h.Env, "HTTPS_PROXY=http://127.0.0.1:9") // Behind a proxy, the host looks up no listed name.
	for _, h.resolvConf = range []string{"", "nameserver 127.0.0.53\n", "nameserver ::1\n", "nameserver 2001:db8::53\n", "nameserver 127.0.0.53\noptions use-vc\n"} {
		h.sh("getent ahostsv4 a.example.com; getent hosts 198.18.0.2", "--allow-host", "a.example.com").OK().Quiet().Shows("198.18.0.2 ", " a.example.com\n")
	}
}

func TestServersInsideKeepTheirPorts(t *testing.T) {
	rig.Need(t, "python3")
	h := newHost(t)
	h.serve(h.name("db.example.com", rig.PublicAddress())+":5432", greet)
	_, local, _ := net.SplitHostPort(h.serve("127.0.0.1:0", greet))
	h.Write("both.py", `
import socket, sys
def line(*to): print(socket.create_connection(to).makefile().readline(), end="")
line("localhost", sys.argv[1])
for port in 5432, int(sys.argv[1]):
    own = socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True)
    for name in "127.0.0.1", "::1", socket.gethostname():
        client = socket.create_connection((name, port))
        own.accept()[0].send(b"own\n")
        print(client.makefile().readline(), end="")
line("db.example.com", 5432)
`)
	h.sh("python3 both.py "+local, "--allow-host", "db.example.com", "--allow-host", "127.0.0.1:"+local).OK().Quiet().
		Prints("hello\n" + strings.Repeat("own\n", 6) + "hello\n")
}

func TestRedirectedPortIsClosedInside(t *testing.T) {
	h := newHost(t)
	for _, addr := range []string{"127.0.0.1", "127.0.0.2", "0.0.0.0", "[::1]", "198.18.0.1"} {
		h.sh("probe dial '"+addr+":1'", "--allow-host", "a.example.com").OK().Quiet().Prints("ECONNREFUSED\n")
	}
	h.sh("probe dial 127.0.0.1:1", "--allow-host", "127.0.0.1:1").OK().Quiet().Prints("ECONNREFUSED\n")
}

func TestServerInsideHasTheMachinesName(t *testing.T) {
	rig.Need(t, "python3")
	h := newHost(t)
	name, err := os.Hostname()
	rig.Must(t, err)
	addr := rig.PrivateAddress().String()
	h.etcHosts += addr + " " + name + "\n"
	h.serve(addr+":7", greet)
	h.Write("own.py", `
import socket
own = socket.create_server((socket.gethostname(), 0))
socket.create_connection(own.getsockname())
print("own")
`)
	h.sh("python3 own.py; probe dial "+addr+":7", "--net", "public").OK().Prints("own\nEACCES\n")
	h.sh("python3 own.py; probe dial "+addr+":7", "--allow-host", addr+":7").OK().Quiet().Prints("own\nhello\nok\n")
}

func TestRefusedSocketCanBeUsedAgain(t *testing.T) {
	rig.Need(t, "python3")
	h := newHost(t)
	h.serve(h.name("db.example.com", rig.PublicAddress())+":7", greet)
	h.Write("again.py", `
import errno, select, socket
for blocking in True, False:
    s = socket.socket()
    s.setblocking(blocking)
    print(*(errno.errorcode.get(s.connect_ex(("db.example.com", port)), "ok") for port in (8, 9, 7)))
    select.select([s], [], [])
    print(s.recv(99).decode(), end="")
`)
	h.sh("python3 again.py", "--allow-host", "db.example.com:7", "--allow-host", "db.example.com:8").OK().Prints(strings.Repeat("ECONNREFUSED EACCES ok\nhello\n", 2))
}

// silence makes address one that drops every SYN: a server whose queue is full.
func silence(t *testing.T, address netip.AddrPort) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	rig.Must(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	rig.Must(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}))
	rig.Must(t, unix.Listen(fd, 0))
	queued, err := net.Dial("tcp", address.String())
	rig.Must(t, err)
	t.Cleanup(func() { _ = queued.Close() })
}

func TestBlockingConnectWaitsForTheServer(t *testing.T) {
	rig.Need(t, "python3")
	h := newHost(t)
	addr := rig.PublicAddress()
	silence(t, netip.AddrPortFrom(addr, 7))
	h.Write("silent.py", `
import errno, signal, socket, struct, sys
s = socket.socket()
s.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 2, 500000))
print(errno.errorcode.get(s.connect_ex((sys.argv[1], 7))))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try: socket.socket().connect((sys.argv[1], 7))
except KeyboardInterrupt as e: print("interrupted", e.__context__)
`)
	script := "timeout 20 python3 silent.py " + addr.String()
	h.sh(script, "--net", "public").OK().Quiet().Prints("EINPROGRESS\ninterrupted None\n")
}

func TestUndumpableProcessConnects(t *testing.T) {
	rig.Need(t, "python3")
	h := newHost(t)
	h.serve(h.name("db.example.com", rig.PublicAddress())+":7", greet)
	h.Write("undumpable.py", `
import ctypes, socket
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
print(socket.create_connection(("db.example.com", 7)).makefile().read(), end="")
`)
	h.sh("python3 undumpable.py", "--allow-host", "db.example.com").OK().Quiet().Prints("hello\n")
}

func TestHostsCanBeAllowedLater(t *testing.T) {
	h := newHost(t)
	h.serve(h.name("db.example.com", rig.PublicAddress())+":7", greet)
	h.airlock("start", "later").OK()
	t.Cleanup(func() { h.Run("stop", "later").OK() })
	dial := func() rig.Result { return h.Run("exec", "later", "--", "probe", "dial", "db.example.com:7").OK() }
	dial().Shows("lookup db.example.com")
	h.Run("allow", "--allow-host", "db.example.com", "later").OK()
	dial().Quiet().Prints("hello\nok\n")
	h.Run("allow", "--deny-host", "db.example.com", "later").OK()
	dial().Shows("no such host").Says("denied connect db.example.com (--deny-host db.example.com)")
}

func TestWithoutRedirectionTheProxyStillWorks(t *testing.T) {
	rig.Need(t, "curl")
	h := newHost(t)
	h.site("a.example.com", http.HandlerFunc(hello))
	h.sh("curl -sS http://a.example.com", "--no-proc", "--allow-host", "a.example.com").OK().Prints("hello\n")
	if why := h.report().Protections.NetworkFallback; !strings.Contains(why, "--no-proc") {
		t.Errorf("the report's reason is %q", why)
	}
}

func TestExplainAddsNothingToAllowedConnections(t *testing.T) {
	rig.Need(t, "curl")
	h := newHost(t)
	h.site("a.example.com", http.HandlerFunc(hello))
	h.sh(noProxy+"curl -sS http://a.example.com", "--explain", "--allow-host", "a.example.com").OK().Quiet().Prints("hello\n")
}

func TestNetPublic(t *testing.T) {
	rig.Need(t, "curl")
	h := newHost(t)
	h.site("a.example.com", http.HandlerFunc(hello))
	private := h.name("private.example.com", rig.PrivateAddress())
	h.web(private+":80", nil, http.HandlerFunc(hello))
	_, port, _ := net.SplitHostPort(h.web("127.0.0.1:0", nil, http.HandlerFunc(hello)))
	h.name("local.example.com", netip.MustParseAddr("127.0.0.1"))

	for _, how := range []string{"", noProxy} {
		h.sh(how+"curl -fsS http://a.example.com https://a.example.com", "--net", "public").OK().Quiet().Prints("hello\nhello\n")
		if r := h.report(); fmt.Sprint(r.Reached) != "[{a.example.com:80 1} {a.example.com:443 1}]" || r.Protections.Network != "public" {
			t.Errorf("reached %v under %+v", r.Reached, r.Protections)
		}
		h.sh(how+"! curl -fs http://a.example.com", "--net", "public", "--deny-host", "*.example.com").OK().Says("--deny-host *.example.com")

		for _, url := range []string{"private.example.com", private, "[::ffff:" + private + "]", "local.example.com:" + port} {
			script := how + "curl -fsg http://" + url
			if result := h.sh(script, "--net", "public").Prints("").Says("denied connect", "address)"); result.Code == 0 || len(h.report().Reached) > 0 {
				t.Errorf("it was reached:\n%v", result)
			}
			h.sh(script, append([]string{"--net", "public"}, h.report().Denials[0].Allow...)...).OK().Quiet().Prints("hello\n")
		}
	}
}

func TestDenyWinsForNamesInEtcHosts(t *testing.T) {
	rig.Need(t, "curl")
	h := newHost(t)
	addr := rig.PrivateAddress().String()
	h.etcHosts += addr + " admin.example.com www.example.com\n"
	h.web(addr+":80", nil, http.HandlerFunc(hello))
	for _, allow := range []string{"*.example.com", addr} {
		for _, how := range []string{"curl", "curl -p", "curl -x socks5://127.0.0.1:61080", noProxy + "curl"} {
			h.sh(how+" -fsS http://"+addr, "--allow-host", allow).OK().Prints("hello\n")
			h.sh(how+" -fs http://admin.example.com http://www.example.com http://"+addr+" || :", "--allow-host", allow, "--deny-host", "admin.example.com").
				OK().Prints("").Says("--deny-host admin.example.com")
		}
	}
}

func TestConnectionGoesToTheAddressAskedFor(t *testing.T) {
	h := newHost(t)
	a, b := rig.PublicAddress().String(), rig.PublicAddress().String()
	for _, addr := range []string{a, b} {
		h.etcHosts += addr + " db\n"
		h.serve(addr+":7", func(conn net.Conn) { _, _ = io.WriteString(conn, addr+"\n") })
	}
	h.sh("probe dial "+a+":7; probe dial "+b+":7", "--allow-host", "db").Prints(a + "\nok\n" + b + "\nok\n")
}

func TestSOCKSTakesMadeUpAddresses(t *testing.T) {
	rig.Need(t, "curl")
	h := newHost(t)
	h.site("a.example.com", http.HandlerFunc(hello))
	h.sh(noProxy+"curl -fsS -x socks5://127.0.0.1:61080 http://a.example.com", "--allow-host", "a.example.com").Prints("hello\n")
}

func TestRuleForLocalhostSaysWhatIsMissing(t *testing.T) {
	rig.Need(t, "curl")
	h := newHost(t)
	address := h.web("127.0.0.1:0", nil, http.HandlerFunc(hello))
	name := strings.Replace(address, "127.0.0.1", "localhost", 1)
	for _, how := range []string{"curl --noproxy ''", "curl"} {
		script := how + " -fs4 http://" + name + " || :"
		h.sh(script, "--allow-host", name).OK().Prints("").Says("--allow-host " + address)
		h.sh(script, "--allow-host", name, "--allow-host", address).OK().Quiet().Prints("hello\n")
	}
}
