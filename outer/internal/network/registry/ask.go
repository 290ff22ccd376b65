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

// Asker finds registries for a sandbox. Nothing that the sandbox can write has a say in them.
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
	key := []string{string(name), identity(program.Entry)}
	for file := range strings.FieldsSeq(t.files) {
		if !path.IsAbs(file) {
			file = path.Join("/", a.Trust.Caller.Home(), file)
		}
		entry, err := hostfs.Lookup(file)
		if err != nil {
			continue // Nor can the tool read it.
		} else if a.Trust.Reaches(trust.Writable, entry) {
			return nil, refuse("the sandbox can write its settings, %s", file)
		}
		key = append(key, identity(entry))
	}
	for _, entry := range env {
		if slices.ContainsFunc(strings.Fields(t.variables), func(start string) bool { return strings.HasPrefix(strings.ToLower(entry), start) }) {
			_, value, _ := strings.Cut(entry, "=")
			key = append(key, entry, identities(value))
		}
	}
	memo := path.Join(a.State.Registries(), state.Digest(strings.Join(key, "\x00")))
	if hosts := recall(memo); len(hosts) > 0 {
		return hosts, nil
	}

	printed, err := a.ask(t, program.name, search)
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

// ask shows the tool the user's own settings, without a project or any workspace's private writes.
func (a Asker) ask(t tool, program string, search []string) (printed string, _ error) {
	noProject, err := os.MkdirTemp("", "airlock-registry-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(noProject) }()
	p := policy.Policy{
		Profile: policy.ProfileReadOnly, Home: policy.HomeReadOnly, Workspace: noProject, Timeout: askLimit,
		Env:    append(slices.Clone(a.Policy.Env), "PATH="+strings.Join(search, ":")),
		NoProc: a.Policy.NoProc, UnixSockets: policy.SocketsNone, Bwrap: a.Policy.Bwrap, Inner: a.Policy.Inner,
		DenyHosts: []string{"invalid"}, // This allows nothing. With no rule at all, the tools would be set to work offline.
	}
	for _, root := range a.Trust.Roots() {
		if root != "/tmp" && !plan.Within(a.Trust.Caller.Home(), root) {
			p.Hide = append(p.Hide, root)
		}
	}
	return a.Run(p, "/bin/sh", "-c", "mkdir /tmp/empty && cd /tmp/empty && "+t.script, program)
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

// identities covers a variable that names a file of settings, or cargo's folder of them.
func identities(value string) (all string) {
	if path.IsAbs(value) {
		for _, name := range []string{value, value + "/config.toml"} {
			if entry, err := hostfs.Lookup(name); err == nil && entry.IsRegular() {
				all += identity(entry)
			}
		}
	}
	return all
}
