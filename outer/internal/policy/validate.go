package policy

import (
	"path"
	"slices"

	"github.com/airlock/airlock/shared/fault"
)

// Validate refuses a malformed value, and settings that contradict each other.
// Call it after the last layer, since a later layer may resolve a contradiction.
func (p *Policy) Validate() error {
	for _, check := range []func() error{p.checkValues, p.checkRepeats, p.checkNetwork, p.checkSockets, p.checkDraft} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// checkValues applies the rules of the flags to a Policy that was built in Go.
func (p *Policy) checkValues() error {
	// First, because the text of a mount with a colon in Dest reads as another mount.
	for _, mount := range p.Mounts {
		if err := mount.check(); err != nil {
			return fault.New(fault.PolicyInvalid, "mount %q: %v", formatMount(mount), err)
		}
	}
	var scratch Policy
	for _, setting := range Settings() {
		for _, text := range setting.values(p) {
			if err := setting.apply(&scratch, setting.Name, text); err != nil {
				return err
			}
		}
	}
	for _, pin := range p.Pins {
		if err := pin.check(); err != nil {
			return fault.New(fault.PolicyInvalid, "pin of %q: %v", pin.Path, err).WithHint(pinHint)
		}
	}
	return nil
}

func (p *Policy) checkRepeats() error {
	if dest, found := repeated(p.Mounts, func(m Mount) string { return path.Clean(m.Dest) }); found {
		return fault.New(fault.PolicyInvalid, "mount: two mounts have the destination %s", dest).
			WithHint("keep one --mount for each DEST")
	}
	if port, found := repeated(p.Publish, func(m PortMap) uint16 { return m.Host }); found {
		return fault.New(fault.PolicyInvalid, "publish: the host's port %d is used twice", port).
			WithHint("give each server a port of its own with --publish HOSTPORT:PORT")
	}
	if port, found := repeated(p.HostPorts, func(port uint16) uint16 { return port }); found {
		return fault.New(fault.PolicyInvalid, "host-port: %d is listed twice", port).WithHint("list it once")
	}
	if fd, found := repeated(p.KeepFDs, func(fd int) int { return fd }); found {
		return fault.New(fault.PolicyInvalid, "keep-fd: %d is listed twice", fd).WithHint("list it once")
	}
	return nil
}

// repeated returns the first key that two of the values share.
func repeated[T any, K comparable](values []T, keyOf func(T) K) (key K, found bool) {
	seen := make(map[K]bool, len(values))
	for _, value := range values {
		if key = keyOf(value); seen[key] {
			return key, true
		}
		seen[key] = true
	}
	return key, false
}

func (p *Policy) checkNetwork() error {
	for _, name := range []string{"allow-host", "deny-host", "allow-registry", "secret", "publish", "host-port"} { // Only a private network can honour these.
		if setting, _ := lookup(name); p.Net == NetHost && len(setting.values(p)) > 0 {
			return fault.New(fault.PolicyInvalid, "%s cannot be combined with net host, which shares the host's whole network", name).
				WithHint("use --net none, or drop --%s", name)
		}
	}
	for _, published := range p.Publish {
		// The port inside has one listener. If that were Airlock's own, each connection would loop.
		if slices.Contains(p.HostPorts, published.Inside) {
			return fault.New(fault.PolicyInvalid, "publish and host-port both need port %d inside the sandbox", published.Inside).
				WithHint("keep --publish if the server runs inside, or --host-port if it runs on the host")
		}
	}
	return nil
}

func (p *Policy) checkSockets() error {
	if p.UnixSockets == SocketsNone && len(p.AllowSockets) > 0 {
		return fault.New(fault.PolicyInvalid, "allow-socket cannot be combined with unix-sockets none, under which nothing can connect").
			WithHint("choose another --unix-sockets mode, or drop --allow-socket")
	}
	return nil
}

func (p *Policy) checkDraft() error {
	if p.Undoable && p.Draft != "" {
		return fault.New(fault.PolicyInvalid, "undoable cannot be combined with draft, since it makes a draft of its own").
			WithHint("drop one: `airlock draft apply` can be undone too. --undoable=false overrides a policy file")
	}
	return nil
}
