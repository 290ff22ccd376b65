//go:build linux

package registry

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

const (
	// maxAge is for the settings that a tool reads from a file not listed here.
	maxAge = time.Hour
	// askLimit allows for a Java that starts on a busy host.
	askLimit = time.Minute
)

// Asker finds registries for a sandbox. Nothing that a sandbox could write has a say in them.
type Asker struct {
	Trust trust.Model
	// Policy is the sandbox's.
	Policy policy.Policy
	State  state.Dir
	// Remember lets it keep the answers in the state.
	Remember bool
	// Run runs a command in a sandbox, and returns its standard output.
	Run func(p policy.Policy, argv ...string) (string, error)
}

// Hosts returns values of --allow-host for the registries that the user's settings for a tool name.
func (a Asker) Hosts(name policy.Registry) ([]string, error) {
	t, env := toolFor(name), a.Trust.Caller.Env.Grant(a.Trust.Caller.Env, a.Policy.Env)
	refuse := func(format string, args ...any) *fault.Error {
		return fault.New(fault.PolicyInvalid, "--allow-registry %s: %s", name, fmt.Sprintf(format, args...)).WithHint("name its hosts with --allow-host instead")
	}
	search := a.searchPath()
	program, found := a.find(t.programs, search)
	if !found {
		return nil, refuse("there is no %s on PATH outside what sandboxes can write", t.programs[0])
	}
	settings, err := a.settings(t, program, env)
	if err != nil {
		return nil, refuse("%v", err)
	}
	key := []string{string(name), identity(program.Entry)}
	for _, file := range settings {
		key = append(key, identity(file))
	}
	for _, entry := range env {
		if slices.ContainsFunc(strings.Fields(t.variables), func(start string) bool { return strings.HasPrefix(strings.ToLower(entry), start) }) {
			key = append(key, entry)
		}
	}
	memo := path.Join(a.State.Registries(), state.Digest(strings.Join(key, "\x00")))
	if hosts := recall(memo); len(hosts) > 0 {
		return hosts, nil
	}

	printed, err := a.ask(t, program, search, settings)
	if err != nil {
		return nil, refuse("%s did not tell its settings: %v", program.name, err).WithCause(err)
	}
	hosts := rules(t.urls(printed, env))
	if len(hosts) == 0 {
		return nil, refuse("its settings name no host")
	}
	if a.Remember && os.MkdirAll(path.Dir(memo), 0o700) == nil {
		_ = os.Remove(memo)
		_ = os.Symlink(strings.Join(hosts, " "), memo) // It appears whole. Without it, the next run asks again.
	}
	return hosts, nil
}

func recall(memo string) []string {
	if info, err := os.Lstat(memo); err != nil || time.Since(info.ModTime()).Abs() > maxAge {
		return nil
	}
	hosts, _ := os.Readlink(memo)
	return strings.Fields(hosts)
}

// ask shows the tool the user's own settings, without a project or anything else that a sandbox could write.
// So the answer holds for every workspace.
func (a Asker) ask(t tool, program installed, search []string, settings []hostfs.Entry) (printed string, _ error) {
	hidden, err := a.hidden(program, search)
	if err != nil {
		return "", err
	}
	noProject, err := os.MkdirTemp("", "airlock-registry-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(noProject) }()
	p := policy.Policy{
		Profile: policy.ProfileReadOnly, Home: policy.HomeReadOnly, Workspace: noProject, Timeout: askLimit,
		Env:    append(a.envWithoutSecrets(), "PATH="+strings.Join(search, ":")),
		NoProc: a.Policy.NoProc, UnixSockets: policy.SocketsNone, Bwrap: a.Policy.Bwrap, Inner: a.Policy.Inner,
		DenyHosts: []string{"invalid"}, // This allows nothing. With no rule at all, the tools would be set to work offline.
	}
	for _, dir := range hidden {
		p.Hide = append(p.Hide, literal(dir))
	}
	for _, file := range settings { // These have been checked.
		if slices.ContainsFunc(hidden, func(dir string) bool { return plan.Within(file.Path, dir) }) {
			p.Read = append(p.Read, literal(file.Path))
		}
	}
	return a.Run(p, "/bin/sh", "-c", "mkdir /tmp/empty && cd /tmp/empty && "+t.script, program.name)
}

// envWithoutSecrets empties their variables, since one with a plain name would pass by default.
func (a Asker) envWithoutSecrets() []string {
	env := slices.Clone(a.Policy.Env)
	for _, secret := range a.Policy.Secrets {
		env = slices.DeleteFunc(env, func(setting string) bool { return strings.HasPrefix(setting+"=", secret.Name+"=") })
		env = append(env, secret.Name+"=")
	}
	return env
}

func (a Asker) searchPath() []string {
	return slices.DeleteFunc(a.Trust.Caller.SearchPath(), func(dir string) bool {
		entry, err := hostfs.Lookup(dir)
		return err != nil || a.Trust.Reaches(trust.Granted|trust.Recorded, entry)
	})
}

// installed is a program under the name by which it was found, which a shim goes by.
type installed struct {
	hostfs.Entry
	name string
}

func (a Asker) find(programs, search []string) (installed, bool) {
	for _, program := range programs {
		for _, dir := range search {
			name := path.Join(dir, program)
			if entry, err := hostfs.Lookup(name); err == nil && entry.IsRegular() && entry.Mode&0o111 != 0 && !a.Trust.Reaches(trust.Granted|trust.Recorded, entry) {
				return installed{entry, name}, true
			}
		}
	}
	return installed{}, false
}

// identity changes when the file does.
func identity(entry hostfs.Entry) string { return fmt.Sprint(entry.Path, entry.ID, entry.Changed) }
