package outer

import (
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/policy"
)

// agentLimits are meant to stop a runaway before it freezes the host, and no ordinary work.
func agentLimits() policy.Limits {
	limits := policy.Limits{Pids: 8192}
	var host unix.Sysinfo_t
	if unix.Sysinfo(&host) == nil {
		quarter := int64(host.Totalram) * int64(host.Unit) / 4 &^ (1<<20 - 1) // in whole MiB
		limits.Memory, limits.TmpSize = 3*quarter, quarter
	}
	return limits
}

// trialLimits are those with which Doctor finds out what the host can enforce.
func trialLimits() policy.Limits {
	return policy.Limits{Memory: 1 << 30, TmpSize: 1 << 30, CPUs: 1, Pids: 1024}
}

// noteLimits lists the limits that a trial did enforce, and why not the others.
func (c *Checkup) noteLimits(unenforced map[string]string) {
	c.Limits, c.NoLimits = []string{}, unenforced
	for _, name := range policy.LimitNames() {
		if unenforced[name] == "" {
			c.Limits = append(c.Limits, name)
		}
	}
}
