//go:build linux

package survey

import (
	"slices"

	"github.com/airlock/airlock/outer/internal/plan"
)

// DropCaches plans the sandbox again without the private caches.
func (s *Survey) DropCaches() error {
	s.rules = slices.DeleteFunc(s.rules, func(rule plan.Rule) bool { return rule.Source == s.Cache.Dir })
	s.Cache = nil
	return s.makePlan()
}
