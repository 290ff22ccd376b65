package denylist

import (
	"path"
	"slices"
	"strings"
)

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
