// Package denylist defines the variable that names the masked runtime sockets.
//
// The outer stage masks the sockets and writes the list; the inner stage reads
// it and checks each mask. A list with any malformed or unknown entry is refused.
package denylist

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/shared/fault"
)

// Variable is the environment variable that carries the list.
const Variable = "BWRAP_RUNTIME_SOCKET_DENIES"

// Encode returns the value of Variable for paths.
func Encode(paths []string) (string, error) {
	for _, p := range paths {
		if !utf8.ValidString(p) {
			return "", fault.New(fault.SocketUnresolved, "could not resolve runtime-socket deny path %s: it is not UTF-8", p).
				WithHint("move the socket to a folder whose name is UTF-8")
		}
	}
	if len(paths) == 0 {
		return "[]", nil
	}
	value, err := json.Marshal(paths)
	return string(value), err
}

// Decode parses a value of Variable. Each entry must be a built-in runtime
// socket or one of also.
func Decode(value string, also []string) ([]string, error) {
	// encoding/json would turn such bytes into U+FFFD, and so into another path.
	if !utf8.ValidString(value) {
		return nil, Invalid("the value is not UTF-8")
	}
	// Decoding straight into a []string would accept null, for the list or an entry.
	var decoded any
	if err := json.Unmarshal([]byte(value), &decoded); err != nil {
		return nil, Invalid("the value is not JSON: %v", err)
	}
	entries, ok := decoded.([]any)
	if !ok {
		return nil, Invalid("the value is not a JSON array")
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		p, ok := entry.(string)
		switch {
		case !ok:
			return nil, Invalid("entry %d is not a string", i+1)
		case !path.IsAbs(p):
			return nil, Invalid("%q is not an absolute path", p)
		case slices.Contains(also, p):
		case strings.ContainsAny(p, "\x00\uFFFD") || !builtIn(p): // A lone surrogate decodes to U+FFFD.
			return nil, Invalid("%q is not a known runtime socket", p)
		}
		paths[i] = p
	}
	return paths, nil
}

// Invalid is the refusal of a handoff for the given cause.
func Invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.HandoffInvalid, "invalid bwrap runtime-socket deny handoff: "+format, args...)
}

// The runtime sockets, each relative to the folder that its list names.
var (
	// InRun lie under /run and /var/run.
	InRun = []string{
		"docker.sock",
		"docker/docker.sock",
		"docker/containerd/containerd.sock",
		"podman/podman.sock",
		"containerd/containerd.sock",
		"containerd/containerd.sock.ttrpc",
		"k3s/containerd/containerd.sock",
		"crio/crio.sock",
		"buildkit/buildkitd.sock",
		"dbus/system_bus_socket",
		"systemd/private",
	}
	// InUserRun lie under /run/user/UID and $XDG_RUNTIME_DIR.
	InUserRun = []string{
		"docker.sock",
		"podman/podman.sock",
		"containerd/containerd.sock",
		"buildkit/buildkitd.sock",
		"bus",
		"systemd/private",
	}
	// InHome lie under the home folder.
	InHome = []string{
		".docker/run/docker.sock",
		".docker/desktop/docker.sock",
	}
)

// builtIn reports whether p is a runtime socket's usual path for any user.
func builtIn(p string) bool {
	if p != path.Clean(p) {
		return false
	}
	if slices.ContainsFunc(InHome, func(name string) bool { return strings.HasSuffix(p, "/"+name) }) {
		return true
	}
	name, ok := strings.CutPrefix(strings.TrimPrefix(p, "/var"), "/run/")
	if !ok {
		return false
	}
	if rest, ok := strings.CutPrefix(name, "user/"); ok {
		uid, name, _ := strings.Cut(rest, "/")
		return strings.Trim(uid, "0123456789") == "" && slices.Contains(InUserRun, name)
	}
	return slices.Contains(InRun, name)
}
