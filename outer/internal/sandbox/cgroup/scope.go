//go:build linux

package cgroup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/trust"
)

// scopeLimit is for a service manager that hangs.
const scopeLimit = 10 * time.Second

var errNoAnswer = errors.New("it has not answered in time")

// newScope has systemd move the process into a new scope. It removes that once it is empty.
// Delegate also makes OOMPolicy=continue the default, a property that older versions refuse for a scope.
func newScope(host Host, name string, pid int) (*Group, error) {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return nil, errors.New("it is not running")
	}
	busctl, err := findBusctl(host.Trust)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), scopeLimit)
	defer cancel()
	unit, process, manager := name+".scope", strconv.Itoa(pid), "--user"
	if os.Geteuid() == 0 {
		manager = "--system"
	}
	call := exec.CommandContext(ctx, busctl, manager, "call",
		"org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "5",
		"Description", "s", "Airlock sandbox",
		"PIDs", "au", "1", process,
		"Delegate", "b", "true",
		"TasksMax", "t", strconv.FormatUint(math.MaxUint64, 10), // The default would bind PID 1.
		"CollectMode", "s", "inactive-or-failed",
		"0")
	call.Dir, call.Env = "/", []string{"XDG_RUNTIME_DIR=" + cmp.Or(host.Trust.Caller.Path("XDG_RUNTIME_DIR"), "/run/user/"+strconv.Itoa(os.Geteuid()))}
	if output, err := call.CombinedOutput(); ctx.Err() != nil {
		return nil, errNoAnswer
	} else if err != nil {
		return nil, fmt.Errorf("busctl %s: %s", manager, cmp.Or(strings.Join(strings.Fields(string(output)), " "), err.Error()))
	}
	// The call only queues the work. What counts is what the kernel says.
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		if dir, err := cgroupOf(process); err != nil {
			return nil, err
		} else if path.Base(dir) == unit {
			return &Group{dir: dir}, nil
		}
	}
	return nil, errNoAnswer
}

// findBusctl looks only in the system's folders.
func findBusctl(model trust.Model) (string, error) {
	for _, dir := range filepath.SplitList(caller.DefaultPath) {
		entry, err := hostfs.Lookup(dir + "/busctl")
		if err == nil && entry.IsRegular() && !model.Reaches(trust.Granted|trust.UserWritable, entry) {
			return entry.Path, nil
		}
	}
	return "", errors.New("the system's folders have no busctl that a sandbox cannot write")
}
