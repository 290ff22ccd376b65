//go:build linux

package survey

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/denylist"
	"github.com/airlock/airlock/shared/fault"
)

// guardSockets masks the runtime sockets and shows those that were allowed.
func (s *Survey) guardSockets() error {
	for i, name := range s.Policy.AllowSockets {
		flag := "--allow-socket " + name
		entry, err := lookup("--allow-socket", s.expand(name))
		if err == nil && !entry.IsSocket() {
			err = fault.New(fault.PolicyInvalid, "%s: there is no socket at %s", flag, entry.Path).WithHint("start its server first")
		}
		if err = cmp.Or(err, s.refuseHostileLinks(entry, flag), s.refuseState(entry.Path, flag)); err != nil {
			return err
		}
		s.Policy.AllowSockets[i], s.AllowedSockets = entry.Path, append(s.AllowedSockets, entry.Path)
		s.grants = append(s.grants, grant{Entry: entry})
		s.add(plan.Rule{Source: entry.Path, Access: plan.Read, Rank: plan.Exception, Why: plan.Why{Name: flag}})
	}

	for _, name := range s.runtimeSockets() {
		entry, err := hostfs.Lookup(name)
		if err != nil && (err != unix.EACCES || s.canUnlock(entry.Path)) {
			return fault.New(fault.SocketUnresolved, "could not resolve runtime-socket deny path %s: %v", name, err).
				WithHint("repair or remove the path, or the variable that names it")
		}
		if entry.IsSocket() && !slices.Contains(s.AllowedSockets, entry.Path) && !slices.Contains(s.DeniedSockets, entry.Path) {
			s.DeniedSockets = append(s.DeniedSockets, entry.Path)
			s.add(plan.Rule{
				Source: entry.Path, Access: plan.Hide, Force: plan.Guard, Rank: plan.Essential,
				Why: plan.Why{Name: "runtime socket", Exposes: "a service that can run anything outside the sandbox"},
			})
		}
	}
	s.addRuntimeDir()
	s.showSSHSettings()
	s.tellProxyPassword()
	return nil
}

func (s *Survey) runtimeSockets() (names []string) {
	for _, place := range []struct{ dirs, sockets []string }{
		{[]string{"/run", "/var/run"}, denylist.InRun},
		{[]string{"/run/user/" + strconv.Itoa(os.Geteuid()), s.Host.Get("XDG_RUNTIME_DIR")}, denylist.InUserRun},
		{s.homes, denylist.InHome},
	} {
		previous := ""
		for _, dir := range place.dirs {
			if !path.IsAbs(dir) {
				continue
			}
			// Most are absent or the same. An error shows again for each socket.
			entry, err := hostfs.Lookup(dir)
			if err == nil && (!entry.Exists || entry.Path == previous) {
				continue
			}
			previous = entry.Path
			for _, socket := range place.sockets {
				names = append(names, path.Join(dir, socket))
			}
		}
	}
	for _, variable := range []string{"DOCKER_HOST", "CONTAINER_HOST", "CONTAINERD_ADDRESS", "BUILDKIT_HOST", "DBUS_SESSION_BUS_ADDRESS"} {
		if name := socketIn(s.Host.Get(variable)); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// socketIn returns the path of the Unix socket that a variable's value names, or "".
func socketIn(value string) string {
	if address, ok := strings.CutPrefix(value, "unix:path="); ok {
		value, _, _ = strings.Cut(address, ",")
	}
	if value = strings.TrimPrefix(value, "unix://"); path.IsAbs(value) {
		return value
	}
	return ""
}
