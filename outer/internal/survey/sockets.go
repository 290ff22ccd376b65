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
func (s *surveyor) guardSockets() error {
	for i, name := range s.policy.AllowSockets {
		flag := "--allow-socket " + name
		entry, err := lookup("--allow-socket", s.scope.expand(name))
		if err == nil && !entry.IsSocket() {
			err = fault.New(fault.PolicyInvalid, "%s: there is no socket at %s", flag, entry.Path).WithHint("start its server first")
		}
		if err = cmp.Or(err, s.scope.refuseUntrustedLinks(entry, flag), s.refuseState(entry.Path, flag)); err != nil {
			return err
		}
		s.scope.canonical.AllowSockets[i], s.out.AllowedSockets = entry.Path, append(s.out.AllowedSockets, entry.Path)
		s.scope.addGrant(grant{Entry: entry})
		s.add(plan.Rule{Source: entry.Path, Access: plan.Read, Direct: true, Rank: plan.Exception, Origin: plan.Origin{Name: flag}})
	}

	for _, name := range s.runtimeSockets() {
		entry, err := hostfs.Lookup(name)
		if err != nil && (err != unix.EACCES || s.scope.canUnlock(entry.Path)) {
			return fault.New(fault.SocketUnresolved, "could not resolve runtime-socket deny path %s: %v", name, err).
				WithHint("repair or remove the path, or the variable that names it")
		}
		if entry.IsSocket() && !slices.Contains(s.out.AllowedSockets, entry.Path) && !slices.Contains(s.out.DeniedSockets, entry.Path) {
			s.out.DeniedSockets = append(s.out.DeniedSockets, entry.Path)
			s.add(plan.Rule{
				Source: entry.Path, Access: plan.Hide, Effect: plan.Guard, Rank: plan.Essential,
				Origin: plan.Origin{Name: "runtime socket", Exposes: "a service that can run anything outside the sandbox"},
			})
		}
	}
	return nil
}

func (s *surveyor) runtimeSockets() (names []string) {
	for _, place := range []struct{ dirs, sockets []string }{
		{[]string{"/run", "/var/run"}, denylist.InRun},
		{[]string{"/run/user/" + strconv.Itoa(os.Geteuid()), s.scope.caller.Env.Get("XDG_RUNTIME_DIR")}, denylist.InUserRun},
		{s.scope.homes, denylist.InHome},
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
		if name := socketIn(s.scope.caller.Env.Get(variable)); name != "" {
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
