//go:build linux

package survey

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/handoff"
)

// strictHome is the empty home of the strict profile. Its name is not the host's.
const strictHome = "/home/sandbox"

// systemPaths are what the strict profile shows, of those that the host has.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt",
	"/nix/store", "/nix/var/nix/profiles", "/gnu/store", "/run/current-system",
}

// secondViews show the host again under another name, or run programs on it.
var secondViews = []string{"/mnt/wslg/distro", "/run/WSL"}

func isSystemPath(name string) bool {
	return slices.ContainsFunc(systemPaths, func(dir string) bool { return plan.Within(name, dir) })
}

func (s *surveyor) profile() plan.Origin {
	return plan.Origin{Name: "profile " + string(cmp.Or(s.policy.Profile, policy.ProfileWorkspace))}
}

// addProfile adds what the profile starts from.
func (s *surveyor) addProfile() error {
	if s.strict() {
		s.addSystemFolders()
	} else {
		s.add(plan.Rule{Source: "/", Access: plan.Read, IsDir: true, Origin: s.profile()})
	}

	proc := plan.Rule{Kind: plan.Proc, Dest: "/proc", IsDir: true, Rank: plan.Essential}
	if s.policy.NoProc {
		proc.Kind = plan.Tmpfs
	}
	// Root needs no capability to write /proc/sys/kernel/core_pattern.
	if s.policy.NoProc || os.Geteuid() == 0 {
		proc.Access = plan.Read
	}
	s.add(proc)
	s.add(plan.Rule{Kind: plan.Dev, Dest: "/dev", IsDir: true, Rank: plan.Essential})
	s.add(plan.Rule{Kind: plan.Tmpfs, Dest: "/tmp", IsDir: true, Rank: plan.BuiltIn, Origin: plan.Origin{Name: "private /tmp"}})
	if s.options.Inner != "" {
		s.add(plan.Rule{Source: s.options.Inner, Dest: handoff.InnerPath, Access: plan.Read, Rank: plan.Exception})
	}

	for _, view := range secondViews {
		s.guard(view, plan.Rule{Access: plan.Hide, Origin: plan.Origin{Name: "WSL's way round the sandbox"}})
	}
	return nil
}

func (s *surveyor) addSystemFolders() {
	s.add(plan.Rule{Kind: plan.Tmpfs, Dest: "/", Access: plan.Read, IsDir: true, Origin: s.profile()})
	s.add(plan.Rule{Kind: plan.Tmpfs, Dest: strictHome, IsDir: true, Origin: s.profile()})
	for _, name := range systemPaths {
		if entry := s.look.Lstat(name); entry.Exists {
			s.addEntry(entry, name, s.profile())
		}
	}
	// It is often a chain of links into /run, which is not shown.
	resolver := s.look.Lookup("/etc/resolv.conf")
	for _, name := range append(resolver.Links, resolver.Path) {
		if entry := s.look.Lstat(name); resolver.IsRegular() && !isSystemPath(name) && !s.scope.Trust.Reaches(trust.Granted, resolver) {
			s.addEntry(entry, name, s.profile())
		}
	}
}

// addEntry shows an entry read-only in a tmpfs, and a symlink as a symlink.
func (s *surveyor) addEntry(entry hostfs.Entry, dest string, why plan.Origin) {
	rule := plan.Rule{Source: entry.Path, Dest: dest, Access: plan.Read, IsDir: entry.IsDir(), Origin: why}
	if entry.IsLink() {
		target, err := os.Readlink(entry.Path)
		s.look.Fail(entry.Path, errors.Unwrap(err))
		rule.Kind, rule.Source = plan.Symlink, target
	}
	s.add(rule)
}

// showCopy shows a file, wherever it is in view, with other content and as the user's own.
func (s *surveyor) showCopy(file hostfs.Entry, content string) {
	if !s.scope.Trust.Reaches(trust.Granted, file) {
		s.add(plan.Rule{Source: file.Path, Access: plan.Redact, Content: content, Effect: plan.Guard, Rank: plan.Caller, Unwatched: true, Origin: s.profile()})
	}
}
