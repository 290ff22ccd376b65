//go:build linux

package explain

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
)

func unixSocket() *report.Denial {
	return &report.Denial{
		Kind: report.Connect, Target: "any Unix socket", Rule: "--unix-sockets none", Allow: []string{"--unix-sockets", "any"},
		Hint: "that opens the host's sockets too; private or brokered, where the kernel has them, do not",
	}
}

func (j *Judge) connectPath(t target) *report.Denial {
	reachable := j.UnixSockets == control.SocketsAny && t.rule.Kind == plan.Host && t.rule.Access != plan.Hide
	if reachable || slices.Contains(j.AllowedSockets, t.host.Path) || !t.host.IsSocket() || !bound(t.host.Path) {
		return nil
	}
	d := &report.Denial{Kind: report.Connect, Target: t.inside, Rule: "--unix-sockets " + string(j.UnixSockets), Allow: []string{"--allow-socket", t.host.Path}}
	if t.rule.Why.Exposes != "" {
		d.Rule, d.Hint = t.rule.Why.Name, "allowing it would expose "+t.rule.Why.Exposes
	} else if t.rule.Rank == plan.Essential {
		d.Rule, d.Allow = t.rule.Why.Name, nil
	}
	return d
}

// bound reports whether this user could connect to a socket file. A datagram
// socket learns that from the kernel, and the server never hears of it.
func bound(name string) bool {
	file, err := hostpath.Open(name, unix.O_PATH)
	if err != nil {
		return false
	}
	defer hostpath.Close(file)
	probe, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer hostpath.Close(probe)
	err = unix.Connect(probe, &unix.SockaddrUnix{Name: hostpath.OfFD(file)})
	return err == nil || err == unix.EPROTOTYPE
}

func (j *Judge) connectAbstract(name string) *report.Denial {
	name = strings.ReplaceAll(name, "\x00", "@")
	if j.HostNetwork && j.UnixSockets == control.SocketsAny || !strings.Contains(j.host().unix, " "+name+"\n") {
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
	if ip := address.Addr(); (ip.IsLoopback() || ip.IsUnspecified()) && address.Port() != 53 {
		if slices.Contains(j.ServedPorts, address.Port()) || !j.host().listens(address.Port()) {
			return nil
		}
		d.Allow = []string{"--host-port", strconv.Itoa(int(address.Port()))}
		return d
	}
	d.Hint = "--allow-host HOST is narrower, and enough for a client that uses a proxy"
	return j.needsHostNetwork(d)
}

func (j *Judge) needsHostNetwork(d *report.Denial, more ...string) *report.Denial {
	if j.Proxied {
		d.Hint = "this client does not use the proxy; it needs --net host in place of the other network flags"
	} else {
		d.Allow = append([]string{"--net", "host"}, more...)
	}
	return d
}

// hostSockets is the kernel's listing, which spares connecting to find out.
type hostSockets struct{ unix, tcp string }

func (j *Judge) host() *hostSockets {
	if j.hostSockets == nil {
		read := func(name string) string {
			text, _ := os.ReadFile("/proc/net/" + name)
			return string(text)
		}
		j.hostSockets = &hostSockets{unix: read("unix"), tcp: read("tcp") + read("tcp6")}
	}
	return j.hostSockets
}

func (h *hostSockets) listens(port uint16) bool {
	const listening = "0A"
	for line := range strings.Lines(h.tcp) {
		if f := strings.Fields(line); len(f) > 3 && f[3] == listening && strings.HasSuffix(f[1], fmt.Sprintf(":%04X", port)) {
			return true
		}
	}
	return false
}
