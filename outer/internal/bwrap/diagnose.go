//go:build linux

package bwrap

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

const dockerRun = "docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined IMAGE"

// Diagnose explains why b ended before the inner stage spoke. Its messages vary
// between versions, so they only pick the step and the errno; the host's
// settings pick the cause.
func (b *Binary) Diagnose(output string) error { return b.diagnose(output, readHost()) }

func (b *Binary) diagnose(output string, h host) error {
	f := failure(cmp.Or(strings.Join(strings.Fields(output), " "), "it exited without a word"))
	mountingProc := f.says("mount proc")
	mounting := mountingProc || f.says("make / slave", "mount tmpfs", "mount devpts", "pivot_root", "setting up newroot bind")

	switch {
	case f.says("Too many open files"):
		return fault.New(fault.SetupFailed, "bubblewrap ran out of descriptors: %s", f).WithCause(unix.EMFILE)
	case f.says("exec") && f.says(handoff.InnerPath):
		return fault.New(fault.InnerUnusable, "cannot run airlock-inner: %s", f).WithHint("reinstall Airlock, on a filesystem that is not mounted noexec")
	case mounting && f.denied():
		return f.mountsDenied(h)
	case mountingProc:
		return f.unavailable(report.CauseProcRefused, "this container refuses a fresh /proc",
			"add --no-proc, or start the container with --security-opt systempaths=unconfined")
	case f.says("namespace", "uid map", "gid map", "setgroups", "loopback", "make / slave", "pivot_root", "unshare"):
		return b.namespacesRefused(f, h)
	default:
		return fault.New(fault.BwrapUnusable, "cannot use the bubblewrap at %s: it could not build the sandbox: %s", b.Path, f)
	}
}

func (b *Binary) namespacesRefused(f failure, h host) error {
	// Ubuntu's restriction lets the namespace be made and denies its capabilities,
	// while a container's filter fails the call itself with EPERM.
	noCapabilities := f.says("uid map", "gid map", "setgroups", "RTM_NEWADDR")

	switch {
	case h.maxUserNamespaces == "0":
		return f.unavailable(report.CauseUserNamespacesOff, "user namespaces are switched off", "switch them on", "sudo sysctl -w user.max_user_namespaces=15000")
	case h.unprivilegedClone == "0":
		return f.unavailable(report.CauseUserNamespacesOff, "user namespaces are switched off", "switch them on", "sudo sysctl -w kernel.unprivileged_userns_clone=1")
	case f.says("ENOSPC", "No space"):
		return f.unavailable(report.CauseUserNamespacesOff, "user namespaces are switched off or used up", "raise the limit", "sudo sysctl -w user.max_user_namespaces=15000")
	case f.says("Resource temporarily unavailable", "Cannot allocate memory"):
		return fault.New(fault.SetupFailed, "bubblewrap ran out of processes or memory: %s", f).WithHint("end other processes, or raise the limit (ulimit -u, or the cgroup's)")
	case h.profile != "" && (f.denied() || noCapabilities):
		return f.confined(h, report.CauseAppArmor, "user namespaces", "userns, capability,")
	case h.appArmorRestricts && (f.denied() || noCapabilities), !h.filtered && f.says("uid map: Permission denied", "RTM_NEWADDR"):
		return f.unavailable(report.CauseAppArmor, "AppArmor restricts user namespaces", "give bubblewrap a profile", b.appArmorFix()...)
	case h.filtered:
		return f.unavailable(report.CauseContainerFilter, "a container's seccomp filter forbids them", "start the container with", dockerRun)
	default:
		return f.unavailable(report.CauseNamespacesRefused, "the kernel refuses user namespaces", "allow unprivileged user namespaces; they also fail inside a chroot")
	}
}

// failure is what bubblewrap printed, on one line.
type failure string

func (f failure) says(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(string(f), word) })
}

// denied is EACCES, which for these steps comes from a security module.
func (f failure) denied() bool { return f.says("Permission denied") }

func (f failure) mountsDenied(h host) error {
	if h.profile != "" {
		return f.confined(h, report.CauseMountsDenied, "mounts", "mount, umount, pivot_root,")
	}
	return f.unavailable(report.CauseMountsDenied, "AppArmor or SELinux denies mounts",
		"let bubblewrap mount, in the policy that the kernel's log names (sudo dmesg | grep -i denied); in a container, add --security-opt apparmor=unconfined")
}

// confined blames the profile that bubblewrap inherits from this process, in
// place of which no profile of its own would apply.
func (f failure) confined(h host, cause report.Cause, what, rules string) error {
	why := fmt.Sprintf("the AppArmor profile %s denies %s", h.profile, what)
	if h.inContainerProfile() {
		return f.unavailable(cause, why, "start the container with", dockerRun)
	}
	return f.unavailable(cause, why, fmt.Sprintf("add the rules `%s` to that profile, or run Airlock outside it", rules))
}

func (f failure) unavailable(cause report.Cause, why, hint string, fix ...string) error {
	if len(fix) > 0 {
		hint += ": " + strings.Join(fix, " && ")
	}
	err := fault.New(fault.NamespacesUnavailable, "cannot create the sandbox's namespaces: %s (%s)", why, f).WithHint("%s", hint)
	return &report.Diagnosis{Err: err, Cause: cause, Fix: fix, NeedsRoot: len(fix) > 0 && strings.Contains(fix[0], "sudo")}
}

// appArmorFix lets this one binary make namespaces. The global switch would let all.
func (b *Binary) appArmorFix() []string {
	const file = "/etc/apparmor.d/airlock-bwrap"
	profile := fmt.Sprintf("abi <abi/4.0>, profile airlock-bwrap %q flags=(unconfined) { userns, }", b.Path)
	return []string{
		shellquote.Join("echo", profile) + " | sudo tee " + file,
		"sudo apparmor_parser -r " + file,
	}
}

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
