package hostrule

import (
	"errors"
	"net"
	"strconv"
	"strings"
)

// Target is where a client asks to connect.
type Target struct {
	Host Host
	Port uint16
}

// ParseTarget normalises HOST[:PORT] as a client wrote it.
// With a defaultPort of zero the port is required.
func ParseTarget(text string, defaultPort uint16) (Target, error) {
	hostText, port, err := splitPort(text)
	if err != nil {
		return Target{}, err
	}
	if port == 0 {
		port = defaultPort
	}
	return NewTarget(hostText, port)
}

// NewTarget normalises a host and a port that were given separately.
func NewTarget(hostText string, port uint16) (Target, error) {
	host, err := ParseHost(hostText)
	if err != nil {
		return Target{}, err
	}
	if port == 0 {
		return Target{}, errors.New("the port is missing")
	}
	return Target{Host: host, Port: port}, nil
}

// String is HOST:PORT, which is also the narrowest rule that matches t.
func (t Target) String() string { return net.JoinHostPort(t.Host.String(), strconv.Itoa(int(t.Port))) }

// Rule is the narrowest rule that matches t.
func (t Target) Rule() Rule { return Rule{host: t.Host, port: t.Port} }

// splitPort takes HOST[:PORT] apart and removes brackets. No port gives zero.
func splitPort(text string) (host string, port uint16, err error) {
	var portText string
	var hasPort bool
	switch {
	case strings.HasPrefix(text, "["):
		inside, rest, closed := strings.Cut(text[1:], "]")
		portText, hasPort = strings.CutPrefix(rest, ":")
		if !closed || !strings.Contains(inside, ":") || (rest != "" && !hasPort) {
			return "", 0, errors.New("brackets must enclose an IPv6 address, as in [2001:db8::1]:443")
		}
		host = inside
	case strings.Count(text, ":") > 1:
		host = text // Without brackets, every colon belongs to the address.
	default:
		host, portText, hasPort = strings.Cut(text, ":")
	}
	if !hasPort {
		return host, 0, nil
	}
	number, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || number == 0 {
		return "", 0, errors.New("the port must be a number from 1 to 65535")
	}
	return host, uint16(number), nil
}
