//go:build linux

package run_test

import (
	"encoding/json"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func checkup(t *testing.T, result rig.Result) (c outer.Checkup) {
	t.Helper()
	if err := json.Unmarshal([]byte(result.Stdout), &c); err != nil {
		t.Fatalf("%v\n%v", err, result)
	}
	return c
}

func diagnosed(t *testing.T, result rig.Result, cause, fix string, needsRoot bool) {
	t.Helper()
	c := checkup(t, result.Exits(125))
	if c.OK || c.Cause != cause || c.NeedsRoot != needsRoot || !strings.Contains(strings.Join(c.FixCommands, "\n"), fix) {
		t.Errorf("want %s, fixed by %q:\n%v", cause, fix, result)
	}
}

func TestDoctorOnAGoodHost(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Run("doctor").OK().Shows("this host can sandbox").Quiet()
	c := checkup(t, w.Run("doctor", "--json").OK())
	sockets := "brokered"
	if rig.LandlockABI() >= 9 && rig.Current() != rig.Brokered {
		sockets = "private"
	}
	if !c.OK || c.Protections.UnixSockets != sockets || c.Protections.Landlock != (rig.LandlockABI() > 0) {
		t.Errorf("%+v with %+v", c, c.Protections)
	}
}

func TestDoctorSuggestsExplicitBareRepositories(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	w := rig.New(t)
	const command = "git config --global safe.bareRepository explicit"
	w.Run("doctor").OK().Shows(command)
	w.Host("git init -q; git config safe.bareRepository explicit") // Git ignores it in a repository's own config.
	w.Run("doctor").OK().Shows(command)
	w.Host(command)
	if result := w.Run("doctor").OK(); strings.Contains(result.Stdout, "safe.bareRepository") {
		t.Error(result)
	}
}

func TestBinariesInTheWorkspace(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("mkdir bin; cp " + rig.Bin("airlock") + " " + rig.Bin("airlock-inner") + " bin")
	w.Finish(w.Program("bin/airlock", rig.Args("doctor")...)).OK().Shows("installed inside a project")
	w.Finish(w.Program("bin/airlock", rig.Args("-c", "probe remove bin/airlock-inner; probe remove bin/airlock; probe rename bin old; probe write bin/other")...)).
		OK().Prints("EBUSY\nEBUSY\nEBUSY\nok\n")
	w.Host("rm bin/airlock-inner")
	w.Finish(w.Program("bin/airlock", rig.Args("-c", "echo started")...)).Refused("cannot find airlock-inner")
}

func TestDiagnoses(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)

	t.Run("no bubblewrap", func(t *testing.T) {
		w := rig.New(t)
		for release, fix := range map[string]string{"ID=linuxmint\nID_LIKE=\"ubuntu debian\"": "apt-get install", "ID=fedora": "dnf install"} {
			setup := "mount --bind " + w.Write(w.Outside+"/release", release+"\n") + " /etc/os-release; set -- \"$@\" --json"
			cmd := w.OnOtherHost(setup+"\nmount --bind /dev/null $(command -v bwrap)", "doctor")
			diagnosed(t, w.Finish(cmd), "bwrap-missing", fix+" -y bubblewrap", true)
		}
	})

	t.Run("WSL1", func(t *testing.T) {
		w := rig.New(t)
		version := w.Write(w.Outside+"/version", "Linux version 4.4.0-19041-Microsoft (Microsoft@Microsoft.com)\n")
		w.Finish(w.OnOtherHost("mount --bind "+version+" /proc/version", "-c", "echo started")).Refused("supported only on Linux/WSL2, not WSL1")
	})

	t.Run("user namespaces off", func(t *testing.T) {
		w := rig.New(t)
		off := "echo 0 >/proc/sys/user/max_user_namespaces; exec airlock doctor --json"
		diagnosed(t, w.Finish(w.Program("unshare", "--map-root-user", "sh", "-ec", off)), "user-namespaces-disabled", "user.max_user_namespaces", true)
	})

	t.Run("container filter", func(t *testing.T) {
		w := rig.New(t)
		runtime.LockOSThread() // Never unlocked: the filter dies with this goroutine's thread.
		rig.Must(t, rig.RefuseCalls(rig.Refusal{Number: unix.SYS_CLONE, First: unix.CLONE_NEWUSER, Errno: unix.EPERM}))
		diagnosed(t, w.Run("doctor", "--json"), "container-filter", "docker run --security-opt seccomp=unconfined", false)
		refused(t, w, outer.ErrNamespacesUnavailable, nil, "docker run")
	})

	// AppArmor cannot be had in a test, so a stand-in says what bubblewrap says under it.
	t.Run("AppArmor", func(t *testing.T) {
		w := rig.New(t)
		denied := wrapper(t, w, "bwrap", `[ "$1" = --help ] || { echo "bwrap: setting up uid map: Permission denied" >&2; exit 1; }`)
		result := w.Run("doctor", "--json", "--bwrap", denied)
		diagnosed(t, result, "apparmor-restricted", "apparmor_parser", true)
		if slices.ContainsFunc(checkup(t, result).FixCommands, func(fix string) bool { return strings.Contains(fix, "sysctl") }) {
			t.Errorf("the global switch is offered:\n%v", result)
		}
	})

	t.Run("mounts denied", func(t *testing.T) {
		w := rig.New(t)
		runtime.LockOSThread() // As above. A security module's errno is EACCES.
		rig.Must(t, rig.RefuseCalls(rig.Refusal{Number: unix.SYS_MOUNT, Errno: unix.EACCES}))
		diagnosed(t, w.Run("doctor", "--json"), "mounts-denied", "", false)
	})

	t.Run("container filter under Ubuntu's restriction", func(t *testing.T) {
		w := rig.New(t)
		ubuntu := "mount -t tmpfs none /proc/sys/kernel; echo 65534 | tee /proc/sys/kernel/overflowuid >/proc/sys/kernel/overflowgid\n" +
			"echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
		runtime.LockOSThread() // As above. unshare(1) does not use clone.
		rig.Must(t, rig.RefuseCalls(rig.Refusal{Number: unix.SYS_CLONE, First: unix.CLONE_NEWUSER, Errno: unix.EPERM}))
		diagnosed(t, w.Finish(w.OnOtherHost(ubuntu, "doctor", "--json")), "container-filter", "seccomp=unconfined", false)
	})

	t.Run("not on PATH", func(t *testing.T) {
		w := rig.New(t)
		w.Env = append(w.Env, "PATH="+w.Outside)
		diagnosed(t, w.Run("doctor", "--json"), "bwrap-missing", "export PATH=", false)
	})

	t.Run("unknown", func(t *testing.T) {
		w := rig.New(t)
		odd := wrapper(t, w, "bwrap", `[ "$1" = --help ] || { echo "bwrap: something new" >&2; exit 1; }`)
		w.Sh("true", "--bwrap", odd).Refused("something new", "airlock doctor")
		result := w.Run("doctor", "--bwrap", odd).Exits(125).Shows("kernel:", odd, rig.Bin("airlock-inner")).Says("something new", "report")
		if strings.Contains(result.Stderr, "doctor") {
			t.Errorf("doctor asks for itself:\n%v", result)
		}
	})

	t.Run("refused /proc", func(t *testing.T) {
		w := rig.New(t)
		masked := func(args ...string) *exec.Cmd { return w.OnOtherHost("mount --bind /dev/null /proc/uptime", args...) }
		diagnosed(t, w.Finish(masked("doctor", "--json")), "proc-refused", "", false)
		w.Finish(masked("-c", "echo started")).Refused("--no-proc")
		w.Finish(masked("--no-proc", "-c", "ls -A /proc; echo started")).OK().Prints("started\n")
	})
}
