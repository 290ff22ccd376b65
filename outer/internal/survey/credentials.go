//go:build linux

package survey

import (
	"bytes"
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/secrets"
)

func (s *Survey) guardCredentials() error {
	for _, home := range s.homes {
		for _, store := range secrets.Stores(home, s.Host) {
			rule := plan.Rule{Access: plan.Hide, Why: plan.Why{Name: "credential store", Exposes: store.Exposes}}
			var entry hostpath.Entry
			var masked bool
			if store.Redact == nil {
				entry = s.guard(store.Path, rule)
				masked = entry.Exists
			} else if entry, masked = redact(store, &rule); masked {
				s.guard(store.Path, rule)
			}
			if !masked && entry.Path != "" {
				s.Unmasked = append(s.Unmasked, UnmaskedStore{Store: store, canonical: entry.Path})
			}
		}
	}
	s.offerKnownHosts()
	return nil
}

// redact turns rule into one that shows the store without its secrets, if it
// can be read, and reports whether there is anything to protect.
func redact(store secrets.Store, rule *plan.Rule) (hostpath.Entry, bool) {
	entry, err := hostpath.Lookup(store.Path)
	if !entry.Exists {
		return entry, err != nil
	}
	text, err := hostpath.ReadSmall(entry.Path)
	if err != nil {
		return entry, true
	}
	clean := store.Redact(text)
	rule.Access, rule.Content = plan.Redact, string(clean)
	return entry, !bytes.Equal(clean, text)
}

// offerKnownHosts lets ssh check a server once it has been given a way to log in.
func (s *Survey) offerKnownHosts() {
	if s.Home == "" || !s.online() || s.strict() {
		return
	}
	hosts, _ := hostpath.Lookup(s.Home + "/.ssh/known_hosts")
	hasKey := slices.ContainsFunc(s.grants, func(g grant) bool { return path.Dir(g.Path) == path.Dir(hosts.Path) })
	hidden := slices.ContainsFunc(s.Policy.Hide, func(name string) bool { return plan.Within(hosts.Path, name) })
	if hosts.IsRegular() && !s.Tainted(hosts) && !hidden && (hasKey || len(s.Policy.AllowSockets) > 0) {
		s.add(plan.Rule{Source: hosts.Path, Access: plan.Read, Rank: plan.BuiltIn, Why: s.profile()})
	}
}
