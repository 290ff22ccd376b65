//go:build linux

package bwrap

import (
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

func TestDiagnose(t *testing.T) {
	const (
		cloneRefused = "bwrap: No permissions to create new namespace, likely because the kernel does not allow non-privileged user namespaces."
		cloneDenied  = "bwrap: Creating new namespace failed: Permission denied"
		mapDenied    = "bwrap: setting up uid map: Permission denied"
		noLoopback   = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
		mountDenied  = "bwrap: Failed to make / slave: Permission denied"
	)
	ubuntu, container := host{appArmorRestricts: true}, host{appArmorRestricts: true, filtered: true}
	for _, row := range []struct {
		output string
		host   host
		cause  report.Cause
		hint   string
	}{
		{mapDenied, ubuntu, report.CauseAppArmor, "apparmor_parser"},
		{noLoopback, ubuntu, report.CauseAppArmor, "apparmor_parser"},
		{cloneDenied, ubuntu, report.CauseAppArmor, "apparmor_parser"},
		{mapDenied, container, report.CauseAppArmor, "apparmor_parser"},
		{cloneRefused, ubuntu, report.CauseNamespacesRefused, "chroot"},
		{cloneRefused, container, report.CauseContainerFilter, "seccomp=unconfined"},
		{cloneRefused, host{appArmorRestricts: true, filtered: true, profile: "docker-default"}, report.CauseContainerFilter, "seccomp=unconfined"},
		{cloneDenied, host{appArmorRestricts: true, profile: "editor"}, report.CauseAppArmor, "userns,"},
		{mountDenied, host{appArmorRestricts: true, filtered: true, profile: "docker-default"}, report.CauseMountsDenied, "apparmor=unconfined"},
		{mountDenied, host{profile: "editor"}, report.CauseMountsDenied, "pivot_root,"},
		{mountDenied, ubuntu, report.CauseMountsDenied, "dmesg"},
		{"bwrap: Can't mount proc on /newroot/proc: Permission denied", host{}, report.CauseMountsDenied, "dmesg"},
		{"bwrap: Can't mount proc on /newroot/proc: Operation not permitted", container, report.CauseProcRefused, "--no-proc"},
		{"bwrap: Failed to make / slave: Operation not permitted", container, report.CauseContainerFilter, "seccomp=unconfined"},
		{"bwrap: Creating new namespace failed: Resource temporarily unavailable", container, "", "ulimit -u"},
		{"bwrap: Can't open source /x: Too many open files", ubuntu, "", "ulimit -n"},
	} {
		err := (&Binary{Path: "/usr/bin/bwrap"}).diagnose(row.output, row.host)
		diagnosis := new(report.Diagnosis)
		errors.As(err, &diagnosis)
		if hint := fault.From(err).Hint; diagnosis.Cause != row.cause || !strings.Contains(hint, row.hint) {
			t.Errorf("%q on %+v: cause %q, hint %q", row.output, row.host, diagnosis.Cause, hint)
		}
	}
}
