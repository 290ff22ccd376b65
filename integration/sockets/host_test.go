//go:build linux

package sockets_test

import (
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

// brokered reports whether the broker, and not Landlock, keeps the host's sockets out in this pass.
func brokered() bool { return rig.LandlockABI() < 9 || rig.Current() == rig.Brokered }

// abstractRefusal is the errno for an abstract socket of the host's, on the host's network.
func abstractRefusal() string {
	if brokered() {
		return "ECONNREFUSED" // As in a network namespace of its own.
	}
	return "EPERM"
}

func TestHostSocketsAreOutOfReach(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	names := []string{w.Outside + "/s", w.Path("s"), "@" + filepath.Base(w.Root)}
	var listeners []func() int
	var acts string
	for _, name := range names {
		listeners, acts = append(listeners, rig.Listen(t, name)), acts+"probe unix "+name+"\n"
	}
	check := func(want []int, flags ...string) rig.Result {
		t.Helper()
		result := w.Sh(acts, flags...).OK()
		for i, reached := range listeners {
			if got := reached(); got != want[i] {
				t.Errorf("%q: %s had %d connections", flags, names[i], got)
			}
		}
		return result
	}
	check([]int{0, 0, 0}).Prints("EACCES\nEACCES\nECONNREFUSED\n")
	check([]int{0, 0, 0}, "--explain").Prints("EACCES\nEACCES\nECONNREFUSED\n")
	check([]int{0, 0, 0}, "--net", "host").Prints("EACCES\nEACCES\n" + abstractRefusal() + "\n")
	check([]int{0, 0, 0}, "--unix-sockets", "none", "--net", "host").Prints("EPERM\nEPERM\nEPERM\n")
	check([]int{0, 0, 0}, "--unix-sockets", "none", "--explain").Prints("EPERM\nEPERM\nEPERM\n")
	check([]int{1, 0, 0}, "--allow-socket", names[0]).Prints("ok\nEACCES\nECONNREFUSED\n")
	check([]int{0, 1, 0}, "--allow-socket", "s").Prints("EACCES\nok\nECONNREFUSED\n")
	check([]int{1, 1, 1}, "--unix-sockets", "any", "--net", "host").Prints("ok\nok\nok\n")
}

// Each kind of socket has abstract names of its own, and an accepted socket keeps its listener's.
func TestOwnAbstractNameDoesNotVouchForTheHosts(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	w := rig.New(t)
	name := filepath.Base(w.Root)
	cmd := w.Cmd("--net", "host", "--", "python3", "-uc", `
import errno, socket as s, sys
name = "\0" + sys.argv[1]
packets, stream, client = s.socket(s.AF_UNIX, s.SOCK_SEQPACKET), s.socket(s.AF_UNIX), s.socket(s.AF_UNIX)
for own in packets, stream:
    own.bind(name), own.listen()
client.connect(name)
accepted = stream.accept()[0]
try: accepted.listen()
except OSError: stream.close()
print("ready"), sys.stdin.read()
print(errno.errorcode.get(s.socket(s.AF_UNIX).connect_ex(name)))`, name)
	stdin, err := cmd.StdinPipe()
	rig.Must(t, err)
	running := w.Start(cmd)
	reached := rig.Listen(t, "@"+name)
	rig.Must(t, stdin.Close())
	if running.Wait().OK().Prints(abstractRefusal() + "\n"); reached() != 0 {
		t.Error("the host's listener was reached")
	}
	w.Sh("probe unix @"+name, "--net", "host", "--unix-sockets", "any").OK().Prints("ok\n")
}

func TestHostDatagramAndTCP(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	datagrams, err := net.ListenPacket("unixgram", w.Outside+"/d")
	rig.Must(t, err)
	defer datagrams.Close()
	server, err := net.Listen("tcp4", "127.0.0.1:0")
	rig.Must(t, err)
	defer server.Close()
	acts := fmt.Sprintf(`probe datagram "$OUTSIDE/d"; probe tcp %d`, server.Addr().(*net.TCPAddr).Port)

	refusal := "EPERM"
	if !brokered() {
		refusal = "EACCES"
	}
	w.Sh(acts).OK().Prints(refusal + "\nECONNREFUSED\n")
	w.Sh(acts, "--unix-sockets", "none").OK().Prints("EPERM\nECONNREFUSED\n")
	w.Sh(acts, "--unix-sockets", "any", "--net", "host").OK().Prints("ok\nok\n")
}

func TestRuntimeSocketsAreMasked(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host(`mkdir -p "$OUTSIDE/run" ~/.docker/run; ln -s real "$OUTSIDE/link"`)
	w.Env = append(w.Env, "XDG_RUNTIME_DIR="+w.Outside+"/run", "DOCKER_HOST=unix://"+w.Outside+"/link")
	for _, name := range []string{w.Outside + "/run/bus", w.Outside + "/real", w.Home + "/.docker/run/docker.sock"} {
		reached := rig.Listen(t, name)
		anywhere := []string{"--unix-sockets", "any"}
		w.Sh("probe unix "+name, anywhere...).OK().Prints("EACCES\n")
		w.Sh("probe unix "+name, slices.Concat(anywhere, []string{"--write", name})...).OK().Prints("EACCES\n")
		w.Sh("probe unix /alias/"+filepath.Base(name), slices.Concat(anywhere, []string{"--mount", filepath.Dir(name) + ":/alias"})...).OK().Prints("EACCES\n")
		if reached() != 0 {
			t.Errorf("%s was reached", name)
		}
		w.Sh("probe unix "+name, "--allow-socket", name).OK().Prints("ok\n")
	}
	w.Sh(`echo $DOCKER_HOST`, "--allow-socket", w.Outside+"/link").OK().Prints("unix://" + w.Outside + "/real\n")
}

func TestNoneKeepsSocketPairs(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	w := rig.New(t)
	w.Sh(`python3 -c 'import multiprocessing as mp; print(mp.Pool(1).map(abs, [-1]), flush=True); mp.Manager()'`, "--unix-sockets", "none").
		Exits(1).Prints("[1]\n").Says("PermissionError")
}

func TestFallbackToNone(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	runtime.LockOSThread() // Never unlocked: the filter dies with this goroutine's thread.
	rig.Must(t, rig.RefuseCalls(
		rig.Refusal{Number: unix.SYS_LANDLOCK_CREATE_RULESET, Errno: unix.ENOSYS},
		rig.Refusal{Number: unix.SYS_SECCOMP, Bits: unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, Errno: unix.EBUSY}))
	reached := rig.Listen(t, w.Outside+"/s")

	result, report := w.Report("run", "-c", `probe unix "$OUTSIDE/s"`)
	result.OK().Prints("EPERM\n").Quiet()
	if report.Protections.UnixSockets != "none" || !strings.Contains(strings.Join(report.Warnings, ""), "cannot be brokered") || reached() != 0 {
		t.Errorf("%+v with %+v", report, report.Protections)
	}
	w.Run("doctor").OK().Shows("none", "cannot be brokered")
	w.Sh("echo started", "--unix-sockets", "brokered").Refused("notification is unavailable")
	w.Sh("echo started", "--allow-socket", w.Outside+"/s").Refused("notification is unavailable")
	w.Sh("echo started", "--unix-sockets", "private").Refused("Landlock ABI 9")
}
