//go:build linux

package stayup_test

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// startedHere starts a sandbox in this process. All of those share one HOME, so each has its own name.
func startedHere(t *testing.T, w *rig.World) (own, attached *outer.Sandbox) {
	t.Helper()
	own, err := outer.Start(t.Context(), filepath.Base(w.Root), w.Policy())
	rig.Must(t, err)
	t.Cleanup(func() { _ = own.Stop() })
	attached, err = outer.Attach(filepath.Base(w.Root))
	rig.Must(t, err)
	return own, attached
}

func output(t *testing.T, s *outer.Sandbox, script string) string {
	t.Helper()
	out, err := s.Command(t.Context(), "sh", "-c", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("want %v, not %v", want, err)
	}
}

func TestAPILifeOfANamedSandbox(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	name := filepath.Base(w.Root)
	listed := func() bool {
		all, err := outer.List()
		rig.Must(t, err)
		return slices.ContainsFunc(all, func(l outer.Listing) bool {
			return l.Name == name && l.State == outer.StateRunning && l.PID == os.Getpid() && l.Workspace == w.Workspace
		})
	}
	own, attached := startedHere(t, w)
	_, err := outer.Start(t.Context(), name, w.Policy())
	wantError(t, err, outer.ErrNameTaken)
	output(t, own, "echo shared >/tmp/note; sleep 300 &")
	if got := output(t, attached, "cat /tmp/note"); got != "shared\n" || !listed() {
		t.Errorf("got %q; listed: %v", got, listed())
	}

	rig.Must(t, attached.Stop())
	rig.Must(t, own.Wait())
	for _, s := range []*outer.Sandbox{own, attached} {
		_, err = s.Command(t.Context(), "true").Run()
		wantError(t, err, outer.ErrSandboxDead)
		wantError(t, s.Allow(outer.Network{AllowHosts: []string{"a.test"}}), outer.ErrSandboxDead)
	}
	if listed() {
		t.Error("it is still listed")
	}
	startedHere(t, w)
}

func TestAPICommandSettings(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("sub/file", "file ")
	own, attached := startedHere(t, w)
	for _, s := range []*outer.Sandbox{own, attached} {
		cmd := s.Command(t.Context(), "sh", "-c", `cat file -; echo $WORD >&2; exit 3`)
		cmd.Dir, cmd.Env, cmd.Stdin = "sub", []string{"WORD=env"}, strings.NewReader("stdin ")
		out, err := cmd.CombinedOutput()
		if exit := new(outer.ExitError); !errors.As(err, &exit) || exit.ExitCode != 3 || string(out) != "file stdin env\n" {
			t.Errorf("got %q, %v", out, err)
		}
		cmd = s.Command(t.Context(), "sleep", "300")
		cmd.Timeout = 50 * time.Millisecond
		if result, _ := cmd.Run(); result.Status != outer.StatusTimedOut {
			t.Errorf("got %+v", result)
		}
	}
}

func TestAPIAllowOpensAHostPort(t *testing.T) {
	t.Parallel()
	own, attached := startedHere(t, rig.New(t))
	for _, s := range []*outer.Sandbox{own, attached} {
		server, err := net.Listen("tcp", "127.0.0.1:0")
		rig.Must(t, err)
		t.Cleanup(func() { _ = server.Close() })
		port := server.Addr().(*net.TCPAddr).Port
		before := output(t, s, "probe tcp "+strconv.Itoa(port))
		rig.Must(t, s.Allow(outer.Network{HostPorts: []uint16{uint16(port)}}))
		if after := output(t, s, "probe tcp "+strconv.Itoa(port)); before != "ECONNREFUSED\n" || after != "ok\n" {
			t.Errorf("before: %q; after: %q", before, after)
		}
	}
}

func TestAPIContextEndsOneCommand(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	starting, endStart := context.WithCancel(t.Context())
	s, err := outer.Start(starting, "", w.Policy())
	endStart()
	rig.Must(t, err)
	t.Cleanup(func() { _ = s.Stop() })
	_, err = outer.Start(starting, "", w.Policy())
	wantError(t, err, context.Canceled)
	_, err = s.Command(starting, "touch", "ran").Run()
	wantError(t, err, context.Canceled)

	ctx, cancel := context.WithCancel(t.Context())
	cmd := s.Command(ctx, "sh", "-c", "sleep 300 & echo $!; wait")
	from, to, err := os.Pipe()
	rig.Must(t, err)
	defer func() { _, _ = from.Close(), to.Close() }()
	cmd.Stdout = to
	rig.Must(t, cmd.Start())
	child, _ := bufio.NewReader(from).ReadString('\n')
	cancel()
	_, err = cmd.Wait()
	wantError(t, err, context.Canceled)
	if output(t, s, "test ! -e /proc/"+child); w.Exists("ran") {
		t.Error("a command ran after its context had ended")
	}
}

func TestAPIWaitSaysWhyItEnded(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	p := w.Policy()
	p.Read = []string{w.Write("guarded", "")}
	s, err := outer.Start(t.Context(), "", p)
	rig.Must(t, err)
	w.Host("ln -sf other guarded")
	wantError(t, s.Wait(), outer.ErrProtectionLost)
	rig.Must(t, s.Stop())
}
