//go:build linux

package explain

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
)

// dnsPort is used over UDP, which --host-port does not carry.
const dnsPort = 53

func unixSocket() *report.Denial {
	return &report.Denial{
		Kind: report.Connect, Target: "any Unix socket", Rule: "--unix-sockets none", Allow: []string{"--unix-sockets", "any"},
		Hint: "that opens the host's sockets too; private or brokered, where the kernel has them, do not",
	}
}

func (j *Judge) connectPath(t target) *report.Denial {
	reachable := j.UnixSockets == control.SocketsAny && t.rule.Kind == plan.Bind && t.rule.Access != plan.Hide
	if reachable || slices.Contains(j.AllowedSockets, t.host.Path) || !t.host.IsSocket() || !isBound(t.host.Path) {
		return nil
	}
	d := &report.Denial{Kind: report.Connect, Target: t.inside, Rule: "--unix-sockets " + string(j.UnixSockets), Allow: []string{"--allow-socket", t.host.Path}}
	if t.rule.Origin.Exposes != "" {
		d.Rule, d.Hint = t.rule.Origin.Name, "allowing it would expose "+t.rule.Origin.Exposes
	} else if t.rule.Rank == plan.Essential {
		d.Rule, d.Allow = t.rule.Origin.Name, nil
	} else if !t.rule.FromHost() || t.rule.Access == plan.Hide {
		d.Rule = t.rule.Origin.Name // It is not visible in every mode.
	}
	return d
}

// isBound reports whether this user could connect to a socket file. A datagram
// socket learns that from the kernel, and the server sees no connection.
func isBound(name string) bool {
	file, err := hostfs.Open(name, unix.O_PATH)
	if err != nil {
		return false
	}
	defer hostfs.Close(file)
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer hostfs.Close(probe)
	err = unix.Connect(probe, &unix.SockaddrUnix{Name: hostfs.OfFD(file)})
	return err == nil || err == unix.EPROTOTYPE
}

func (j *Judge) connectAbstract(name string) *report.Denial {
	name = strings.ReplaceAll(name, "\x00", "@")
	if j.HostNetwork && j.UnixSockets == control.SocketsAny || !strings.Contains(j.unixSockets(), " "+name+"\n") {
		return nil
	}
	return j.needsHostNetwork(&report.Denial{Kind: report.Connect, Target: name, Rule: "abstract sockets are private"}, "--unix-sockets", "any")
}

func (j *Judge) connectInet(text string) *report.Denial {
	address, err := netip.ParseAddrPort(text)
	if err != nil || j.HostNetwork || address.Port() == 0 {
		return nil
	}
	d := &report.Denial{Kind: report.Connect, Target: text, Rule: "--net none"}
	ip, port := address.Addr(), address.Port()
	usual := netip.IPv6Loopback() // The loopback address of that family which --host-port serves.
	if ip.Is4() {
		usual = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	if ip.IsUnspecified() {
		ip = usual
	}
	switch {
	case !ip.IsLoopback(), port == dnsPort:
	case ip == usual && slices.Contains(j.ServedPorts, port), !j.hostAnswers(ip, port):
		return nil
	case ip == usual:
		d.Allow = []string{"--host-port", strconv.Itoa(int(port))}
		return d
	}
	d = j.needsHostNetwork(d)
	if j.Redirected && !ip.IsLoopback() {
		d.Hint = "only TCP reaches allowed hosts; anything else needs --net host in place of the other network flags"
	} else if !j.Redirected {
		d.Hint = cmp.Or(d.Hint, "--allow-host HOST is narrower, and enough for any TCP client")
	}
	return d
}

func (j *Judge) needsHostNetwork(d *report.Denial, more ...string) *report.Denial {
	if j.Proxied {
		d.Hint = "the proxy does not carry this; it needs --net host in place of the other network flags"
	} else {
		d.Allow = append([]string{"--net", "host"}, more...)
	}
	return d
}

// hostAnswers reports whether a server on the host listens at a loopback address.
func (j *Judge) hostAnswers(ip netip.Addr, port uint16) bool {
	return slices.ContainsFunc(j.tcpListeners(), func(l netip.AddrPort) bool {
		return l.Port() == port && (l.Addr() == ip || l.Addr() == netip.IPv6Unspecified() || l.Addr().IsUnspecified() && ip.Is4())
	})
}

// socketTable lists the host's sockets, so that none has to be connected to.
func socketTable(name string) string {
	text, _ := os.ReadFile("/proc/net/" + name)
	return string(text)
}

func tcpListeners() (found []netip.AddrPort) {
	const listening = "0A"
	for line := range strings.Lines(socketTable("tcp") + socketTable("tcp6")) {
		f := strings.Fields(line)
		if len(f) < 4 || f[3] != listening {
			continue
		}
		addrText, portText, _ := strings.Cut(f[1], ":")
		raw, _ := hex.DecodeString(addrText)
		for word := range slices.Chunk(raw, 4) { // Each is printed as a number.
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		addr, _ := netip.AddrFromSlice(raw)
		port, _ := strconv.ParseUint(portText, 16, 16)
		found = append(found, netip.AddrPortFrom(addr.Unmap(), uint16(port)))
	}
	return found
}
