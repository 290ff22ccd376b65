//go:build linux

package bwrap

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// Diagnose explains why b ended before the inner stage spoke. Its messages vary
// between versions, so they only pick the stage; the host's settings pick the cause.
func (b *Binary) Diagnose(output string) error {
	said := strings.Join(strings.Fields(output), " ")
	if said == "" {
		said = "it exited without a word"
	}
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(said, word) })
	}
	unavailable := func(cause report.Cause, why, hint string, fix ...string) error {
		if len(fix) > 0 {
			hint += ": " + strings.Join(fix, " && ")
		}
		err := fault.New(fault.NamespacesUnavailable, "cannot create the sandbox's namespaces: %s (%s)", why, said).WithHint("%s", hint)
		return &report.Diagnosis{Err: err, Cause: cause, Fix: fix, NeedsRoot: len(fix) > 0 && strings.Contains(fix[0], "sudo")}
	}

	switch {
	case says("mount proc", "mount procfs"):
		return unavailable(report.CauseProcRefused, "this container refuses a fresh /proc",
			"add --no-proc, or start the container with --security-opt systempaths=unconfined")
	case says("exec") && says(handoff.InnerPath):
		return fault.New(fault.InnerUnusable, "cannot run airlock-inner: %s", said).WithHint("reinstall Airlock, on a filesystem that is not mounted noexec")
	case !says("namespace", "uid map", "gid map", "setgroups", "loopback", "make / slave", "pivot_root", "unshare"):
		return Unusable(b.Path, "it could not build the sandbox: "+said).WithHint("run `airlock doctor`; --dry-run shows the mounts")
	case sysctl("user/max_user_namespaces") == "0":
		return unavailable(report.CauseUserNamespacesOff, "user namespaces are switched off", "switch them on", "sudo sysctl -w user.max_user_namespaces=15000")
	case sysctl("kernel/unprivileged_userns_clone") == "0":
		return unavailable(report.CauseUserNamespacesOff, "user namespaces are switched off", "switch them on", "sudo sysctl -w kernel.unprivileged_userns_clone=1")
	case says("ENOSPC", "No space"):
		return unavailable(report.CauseUserNamespacesOff, "user namespaces are switched off or used up", "raise the limit", "sudo sysctl -w user.max_user_namespaces=15000")
	case sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1" || says("uid map: Permission denied", "RTM_NEWADDR") && !filtered():
		return unavailable(report.CauseAppArmor, "AppArmor restricts user namespaces", "give bubblewrap a profile", b.appArmorFix()...)
	case filtered():
		return unavailable(report.CauseContainerFilter, "a container's seccomp filter forbids them", "start the container with",
			"docker run --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined IMAGE")
	default:
		return unavailable(report.CauseNamespacesRefused, "the kernel refuses user namespaces", "allow unprivileged user namespaces; they also fail inside a chroot")
	}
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

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}

func filtered() bool {
	status, _ := os.ReadFile("/proc/self/status")
	return strings.Contains(string(status), "\nSeccomp:\t2")
}

func missing(distrusted []string) error {
	where := "there is none on PATH"
	if len(distrusted) > 0 {
		where = "a sandbox could have written " + strings.Join(distrusted, " and ")
	}
	release, _ := os.ReadFile("/etc/os-release")
	install := installCommand(string(release))
	diagnosis := &report.Diagnosis{Cause: report.Cause(fault.BwrapMissing), NeedsRoot: true}
	diagnosis.Err = fault.New(fault.BwrapMissing, "bubblewrap is unavailable: %s, and there is no bundled copy", where).
		WithHint("install your distribution's bubblewrap package")
	if install != "" {
		diagnosis.Err.Hint, diagnosis.Fix = "install it: "+install, []string{install}
	}
	return diagnosis
}

// installCommand knows the distribution that osRelease describes, or one that it is like.
func installCommand(osRelease string) string {
	var ids []string
	for line := range strings.Lines(osRelease) {
		if key, value, _ := strings.Cut(line, "="); key == "ID" || key == "ID_LIKE" {
			ids = append(ids, strings.Fields(strings.Trim(value, "\"'\r\n"))...)
		}
	}
	for _, id := range ids {
		switch id {
		case "debian", "ubuntu":
			return "sudo apt-get install -y bubblewrap"
		case "fedora", "rhel", "centos":
			return "sudo dnf install -y bubblewrap"
		case "arch":
			return "sudo pacman -S bubblewrap"
		case "alpine":
			return "sudo apk add bubblewrap"
		case "suse", "opensuse":
			return "sudo zypper install bubblewrap"
		case "gentoo":
			return "sudo emerge sys-apps/bubblewrap"
		case "void":
			return "sudo xbps-install bubblewrap"
		case "nixos":
			return "nix-env -iA nixos.bubblewrap"
		}
	}
	return ""
}
