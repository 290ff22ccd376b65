//go:build linux

package bwrap

import (
	"cmp"
	"os"
	"slices"
	"strings"
)

// host holds the settings that can keep bubblewrap from starting.
type host struct {
	maxUserNamespaces string
	unprivilegedClone string
	appArmorRestricts bool   // Ubuntu's restriction of programs without a profile
	profile           string // the AppArmor profile enforced on this process
	filtered          bool   // this process has a seccomp filter
}

// readHost leaves empty what it cannot read, which only makes a diagnosis vaguer.
func readHost() host {
	read := func(name string) string {
		text, _ := os.ReadFile("/proc/" + name)
		return strings.TrimSpace(string(text))
	}
	h := host{
		maxUserNamespaces: read("sys/user/max_user_namespaces"),
		unprivilegedClone: read("sys/kernel/unprivileged_userns_clone"),
		appArmorRestricts: read("sys/kernel/apparmor_restrict_unprivileged_userns") == "1",
		filtered:          strings.Contains(read("self/status"), "\nSeccomp:\t2"),
	}
	label := cmp.Or(read("self/attr/apparmor/current"), read("self/attr/current")) // The first came in Linux 5.8.
	if profile, enforced := strings.CutSuffix(label, " (enforce)"); enforced {
		h.profile = profile
	}
	return h
}

// inContainerProfile knows the default profiles of Docker, Podman and containerd.
func (h host) inContainerProfile() bool {
	return slices.ContainsFunc([]string{"docker-default", "containers-default", "cri-containerd", "nerdctl-default"}, func(prefix string) bool {
		return strings.HasPrefix(h.profile, prefix)
	})
}
