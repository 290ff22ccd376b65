package agent

import (
	"os"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// variables returns those that a preset can name.
func variables(env environ.List, workspace string) environ.List {
	return env.With("WORKSPACE="+workspace, "WORKSPACE_SLUG="+strings.Map(dashUnlessAlphanumeric, workspace))
}

func dashUnlessAlphanumeric(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
		return r
	}
	return '-'
}

// expand replaces ${NAME}, and ${NAME:-DEFAULT}.
func expand(text string, env environ.List) string {
	return os.Expand(text, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		if value := env.Get(name); value != "" {
			return value
		}
		return fallback
	})
}

// QuietTargets returns the targets of the denials that the agent causes on every start, and does without.
func (p *Preset) QuietTargets(env environ.List, workspace string) (targets []string) {
	for _, target := range p.Quiet {
		targets = append(targets, expand(target, variables(env, workspace)))
	}
	return targets
}
