//go:build linux

package survey

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/trust"
)

const (
	// getentLimit bounds the wait for a directory server.
	getentLimit = 5 * time.Second
	// getentNotFound is its exit status when a key has no entry.
	getentNotFound = 2
)

// addAccountNames adds the caller to the sandbox's /etc/passwd and /etc/group if
// only a service such as SSSD knows them, since its socket is out of reach.
func (s *surveyor) addAccountNames() error {
	uid := strconv.Itoa(os.Geteuid())
	passwd, users := s.readAccounts("/etc/passwd")
	if !passwd.IsRegular() || hasID(users, uid) {
		return nil
	}
	found := s.getent("passwd", 7, uid)
	if len(found) == 0 {
		return nil
	}
	user := found[0]
	s.showCopy(passwd, withEntries(users, found[:1]))
	if path.IsAbs(user[5]) { // Its credential stores are to be hidden, whatever $HOME says.
		if home := s.look.Lookup(user[5]); home.IsDir() && !slices.Contains(s.scope.homes, home.Path) {
			s.scope.homes = append(s.scope.homes, home.Path)
		}
	}

	group, groups := s.readAccounts("/etc/group")
	gids, _ := os.Getgroups() // It fails only for a bad buffer.
	var unnamed []string
	for _, gid := range append(gids, os.Getegid()) {
		if id := strconv.Itoa(gid); !hasID(groups, id) && !slices.Contains(unnamed, id) {
			unnamed = append(unnamed, id)
		}
	}
	if !group.IsRegular() || len(unnamed) == 0 {
		return nil
	}
	found = s.getent("group", 4, unnamed...)
	for _, fields := range found {
		fields[3] = user[0] // The other members may be thousands, and are no business of the sandbox's.
	}
	s.showCopy(group, withEntries(groups, found))
	return nil
}

// readAccounts returns no entry for a file that cannot be read, and so cannot be added to.
func (s *surveyor) readAccounts(name string) (hostfs.Entry, string) {
	entry := s.look.Lookup(name)
	text, err := hostfs.ReadSmall(entry.Path)
	if err != nil {
		return hostfs.Entry{}, ""
	}
	return entry, string(text)
}

func hasID(accounts, id string) bool {
	for line := range strings.Lines(accounts) {
		if fields := strings.SplitN(line, ":", 4); len(fields) == 4 && fields[2] == id {
			return true
		}
	}
	return false
}

func withEntries(accounts string, entries [][]string) string {
	lines := []string{strings.TrimSuffix(accounts, "\n")}
	for _, fields := range entries {
		lines = append(lines, strings.Join(fields, ":"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// getent asks the host's C library, whose modules a static binary cannot load.
// It returns the entries that have the given number of fields, without their passwords.
func (s *surveyor) getent(database string, width int, ids ...string) (entries [][]string) {
	for _, name := range []string{"/usr/bin/getent", "/bin/getent", "/run/current-system/sw/bin/getent", "/run/current-system/profile/bin/getent"} {
		if program := s.look.Lookup(name); !program.IsRegular() || s.scope.Trust.Reaches(trust.Granted, program) {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), getentLimit)
		cmd := exec.CommandContext(ctx, name, append([]string{database}, ids...)...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = "/", []string{}, time.Second
		out, err := cmd.Output()
		cancel()
		if exit := new(exec.ExitError); err != nil && (!errors.As(err, &exit) || exit.ExitCode() != getentNotFound) {
			s.warn("your user or groups may have no name inside: getent %s: %v", database, err)
		}
		for line := range strings.Lines(string(out)) {
			if fields := strings.Split(strings.TrimSuffix(line, "\n"), ":"); len(fields) == width && slices.Contains(ids, fields[2]) {
				fields[1] = "x"
				entries = append(entries, fields)
			}
		}
		break
	}
	return entries
}

// findHomes returns $HOME and the account's home folder, where they differ:
// ssh uses the latter, and its keys are no less secret for a changed variable.
func (t *Scope) findHomes() (found []string) {
	for _, home := range []string{t.caller.Home(), t.accountHome(uidField, strconv.Itoa(os.Geteuid()))} {
		if !path.IsAbs(home) {
			continue
		}
		if entry := t.look.Lookup(home); !slices.Contains(found, entry.Path) {
			found = append(found, entry.Path)
		}
	}
	return found
}

// The fields of /etc/passwd by which an account can be found.
const (
	nameField = 0
	uidField  = 2
)

func (t *Scope) accountHome(field int, value string) string {
	accounts, err := os.ReadFile("/etc/passwd")
	t.look.Fail("/etc/passwd", errors.Unwrap(err))
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[field] == value {
			return fields[5]
		}
	}
	return ""
}
