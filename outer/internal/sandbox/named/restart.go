//go:build linux

package named

import (
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/sandbox"
)

// savePolicy replaces the policy file in one step, so that no reader sees a part of it.
// The file outlives the sandbox, so it holds no secret.
func (s *Server) savePolicy() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	p := s.sandbox.RestartPolicy()
	p.Env, _ = withoutValues(p.Env, secretsOf(p, s.sandbox))
	text, err := p.Marshal()
	if err != nil {
		return err
	}
	next := s.policy() + "~"
	if err := os.WriteFile(next, text, 0o600); err != nil {
		return err
	}
	return os.Rename(next, s.policy())
}

// listedPolicy returns the stored policy with no variable's value. There is none during the start.
func (f files) listedPolicy() report.PolicyFile {
	var stored policy.Policy
	text, err := hostfs.ReadSmall(f.policy())
	if err != nil || stored.Merge(f.policy(), text) != nil {
		return ""
	}
	stored.Env, _ = withoutValues(stored.Env, func(string, string) bool { return true })
	if text, err = stored.Marshal(); err != nil {
		return ""
	}
	return report.PolicyFile(text)
}

// withoutValues turns each --env NAME=VALUE that matches into NAME, and lists those names.
func withoutValues(settings []string, matches func(name, value string) bool) (result, names []string) {
	for _, setting := range settings {
		if name, value, ok := strings.Cut(setting, "="); ok && matches(name, value) {
			setting, names = name, append(names, name)
		}
		result = append(result, setting)
	}
	return result, names
}

// secretsOf tells the variables that hold a secret, which a URL with a password does too.
func secretsOf(p policy.Policy, sb *sandbox.Sandbox) func(name, value string) bool {
	return func(name, value string) bool {
		return environ.IsSecret(name, value) || environ.StripSetting(name, value) != value || sb.HasSecret(value) ||
			slices.ContainsFunc(p.Secrets, func(s policy.Secret) bool { return s.Name == name })
	}
}

// restartHint tells how to start a dead sandbox again with the policy that it had.
func (f files) restartHint(r record) string {
	if entry, err := hostfs.Lstat(f.policy()); err != nil || !entry.Exists {
		return "start it again with `airlock start` and the flags that it had"
	}
	line := shellquote.Join("airlock", "start", "--no-config", "--policy", f.policy(), f.name)
	if len(r.StartIn) > 0 {
		line = shellquote.Join("cd", string(r.StartIn)) + " && " + line
	}
	hint := "start it again with `" + line + "`"
	if len(r.Secrets) > 0 {
		hint += "; " + strings.Join(r.Secrets, ", ") + " must be set in the environment, since secrets are not stored"
	}
	return hint
}
