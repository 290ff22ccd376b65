//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/sandbox/cgroup"
	"github.com/airlock/airlock/outer/internal/sandbox/mounter"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// limits are those that the policy requires, and the defaults that hold where the host can enforce them.
type limits struct {
	policy.Limits
	required policy.Limits
	// unenforced says, by a setting's name, why its default does not hold.
	unenforced map[string]string
	group      *cgroup.Group
}

func newLimits(required, defaults policy.Limits) limits {
	if required.Memory > 0 { // Files outlast the process that is killed for them, and must leave room for the next.
		defaults.TmpSize = required.Memory / 2
	}
	return limits{Limits: required.Over(defaults), required: required.Over(policy.Limits{})}
}

// cannot takes note that the named limits cannot be enforced, and refuses if one is required.
func (l *limits) cannot(why error, names ...string) error {
	if why == nil {
		return nil
	}
	cause := fault.From(why)
	for _, name := range names {
		if value := l.required.Text(name); value != "" {
			return fault.New(fault.FeatureUnavailable, "--%s %s cannot be enforced: %s", name, value, cause.Message).WithHint("%s", cause.Hint)
		}
		if l.unenforced == nil {
			l.unenforced = map[string]string{}
		}
		l.unenforced[name] = cmp.Or(l.unenforced[name], cause.Message)
	}
	return nil
}

// Unenforced says, by a setting's name, why its default does not hold. It is known once a command has started.
func (s *Sandbox) Unenforced() map[string]string { return s.spec.limits.unenforced }

// tmpSizeForBubblewrap is zero unless there is a bound, and no mounter to set it.
func (s *Spec) tmpSizeForBubblewrap(ctx context.Context) (int64, error) {
	if s.limits.TmpSize == 0 || s.Survey.Plan.Delegated {
		return 0, nil
	}
	if err := s.Bwrap.CheckSize(ctx); err != nil {
		return 0, s.limits.cannot(err, policy.LimitTmpSize)
	}
	return s.limits.TmpSize, nil
}

// resizeTmp has the mounter bound each tmpfs that commands can write.
func (s *Sandbox) resizeTmp() error {
	l := &s.spec.limits
	if l.TmpSize == 0 {
		return nil
	}
	order := control.Resize{Bytes: l.TmpSize}
	for _, m := range s.survey.Plan.Mounts {
		if m.IsWritableTmpfs() {
			order.Dests = append(order.Dests, m.Dest)
		}
	}
	err := s.mounter.Resize(order)
	if mounter.Refused(err) {
		return l.cannot(err, policy.LimitTmpSize)
	}
	return err
}

// limitProcesses puts the other limits in force, between PID 1's Ready and the first command.
func (s *Sandbox) limitProcesses() error {
	l := &s.spec.limits
	if !l.BindProcesses() {
		return nil
	}
	pid, err := s.locatePID1()
	if err != nil {
		return err
	}
	order, fds, err := l.enforce(cgroup.Host{Trust: s.survey.Trust, Inner: s.spec.Inner}, pid, s.options.TriesLimits)
	defer control.CloseFDs(fds...)
	if err != nil || !order.Cgroup && order.Tasks == 0 {
		return err
	}
	if err = s.conn.Send(&order, fds...); err == nil {
		_, err = s.conn.Expect(&order)
	}
	if mounter.Refused(err) {
		why := fault.From(err).WithHint("a command is traced until it is under the limits, so run without a debugger, and with kernel.yama.ptrace_scope below 2")
		return l.cannot(why, policy.LimitMemory, policy.LimitCPUs, policy.LimitPids)
	}
	return err
}

// enforce makes the cgroup, and returns the order for PID 1 with its descriptors.
func (l *limits) enforce(host cgroup.Host, pid int, isTrial bool) (order control.Limit, fds []int, err error) {
	var controllers []string
	for name, wanted := range map[string]bool{cgroup.Memory: l.Memory > 0, cgroup.CPU: l.CPUs > 0, cgroup.Pids: l.Pids > 0} {
		if wanted {
			controllers = append(controllers, name)
		}
	}
	var noGroup error
	if !l.required.BindProcesses() && !isTrial { // A default must not take the place of the caller's own limits.
		noGroup = cgroup.CheckUnlimited()
	}
	if noGroup == nil {
		l.group, noGroup = cgroup.New(host, pid, controllers)
	}
	if noGroup == nil {
		if fds, noGroup = l.group.Open(&order); noGroup != nil {
			control.CloseFDs(fds...)
			order, fds = control.Limit{}, nil
		}
	}
	set := func(wanted bool, write func() error) error {
		switch {
		case !wanted:
			return nil
		case noGroup != nil:
			return noGroup
		default:
			return write()
		}
	}
	noMemory := set(l.Memory > 0, func() error { return l.group.LimitMemory(l.Memory) })
	noCPUs := set(l.CPUs > 0, func() error { return l.group.LimitCPUs(l.CPUs) })
	noPids := set(l.Pids > 0, func() error { return l.group.LimitPids(l.Pids) })
	if noPids != nil {
		if cause, noRlimit := fault.From(noPids), cgroup.CheckRlimit(); noRlimit != nil {
			noPids = fault.New(cause.Code, "%s, and %v", cause.Message, noRlimit).WithHint("%s", cause.Hint)
		} else {
			order.Tasks, noPids = l.Pids, nil
		}
	}
	return order, fds, cmp.Or(l.cannot(noMemory, policy.LimitMemory), l.cannot(noCPUs, policy.LimitCPUs), l.cannot(noPids, policy.LimitPids))
}

// locatePID1 returns the id that it has on the host.
func (s *Sandbox) locatePID1() (int, error) {
	if err := s.conn.Send(&control.Locate{}); err != nil {
		return 0, err
	}
	pidfd, err := s.conn.ExpectFD(&control.Locate{})
	if err != nil {
		return 0, err
	}
	defer hostfs.Close(pidfd)
	info, err := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(pidfd))
	_, rest, _ := strings.Cut(string(info), "\nPid:\t")
	number, _, _ := strings.Cut(rest, "\n")
	if pid, _ := strconv.Atoi(number); pid > 0 {
		return pid, nil
	}
	return 0, cmp.Or(err, errEnded())
}

// addLimitsHit reports the limits that are among the attempts, and returns the other attempts.
func (l *limits) addLimitsHit(out *job.Outcome, attempts []control.Attempt) []control.Attempt {
	return slices.DeleteFunc(attempts, func(a control.Attempt) bool {
		if a.Op != control.OpLimit {
			return false
		}
		hit, effect := report.LimitPids, "where it can start no more processes or threads"
		if a.Target == control.LimitMemory {
			hit, effect = report.LimitMemory, "where the kernel kills its largest process"
		}
		line := fmt.Sprintf("the sandbox reached its limit of --%s %s, %s; raise it if the command needs more", hit, l.Text(string(hit)), effect)
		r := out.Report
		r.LimitHit, r.Warnings, out.Notices = cmp.Or(r.LimitHit, hit), append(r.Warnings, line), append(out.Notices, line)
		return true
	})
}

// describe returns a line of --dry-run for each limit.
func (l *limits) describe() (lines []string) {
	for _, name := range policy.LimitNames() {
		if value := l.required.Text(name); value != "" {
			lines = append(lines, "--"+name+" "+value)
		} else if value := l.Text(name); value != "" && l.unenforced[name] == "" {
			lines = append(lines, "--"+name+" "+value+", if this host can enforce it")
		}
	}
	return lines
}
