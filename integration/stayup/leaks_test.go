//go:build linux

package stayup_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// It is not parallel, since it sets HOME.
func TestManyCommandsLeaveNothingBehind(t *testing.T) {
	rig.OnlyNative(t)
	b := started(t)
	t.Setenv("HOME", b.Home)
	s, err := outer.Attach("box")
	rig.Must(t, err)
	server := b.listing().PID
	pid1, processes := named(server, "airlock-inner")[0], len(rig.Descendants(server))
	counts := func() []int { return []int{descriptors(server), descriptors(pid1)} } // Only root sees those of PID 1.
	before := counts()

	var workers sync.WaitGroup
	for range 64 {
		workers.Go(func() {
			for i := range 32 {
				want := strconv.Itoa(i) + "\n"
				if out, err := s.Command(t.Context(), "sh", "-c", "true & echo "+want).Output(); err != nil || string(out) != want {
					t.Errorf("got %q, %v", out, err)
				}
			}
		})
	}
	workers.Wait()
	rig.Eventually(t, "every process is reaped", func() bool { return len(rig.Descendants(server)) == processes })
	rig.Eventually(t, "the descriptors are as before", func() bool { return slices.Equal(counts(), before) })
}

// It is not parallel, since it counts what the whole process holds.
func TestAPILeaksNothing(t *testing.T) {
	w := rig.New(t)
	master, tty, err := pty.Open()
	rig.Must(t, err)
	defer func() { _, _ = master.Close(), tty.Close() }()
	everyEnding := func(command func(context.Context, string, ...string) *outer.Cmd) {
		cmd := command(t.Context(), "sh", "-c", "cat; sleep 300 &")
		cmd.Stdin, cmd.Stdout = strings.NewReader("text"), io.Discard
		_, err := cmd.Run()
		rig.Must(t, err)
		cmd = command(t.Context(), "true")
		cmd.Stdin, cmd.Stdout = tty, tty
		_, err = cmd.Run()
		rig.Must(t, err)
		_, err = command(t.Context(), "no-such-program").CombinedOutput()
		wantError(t, err, outer.ErrCommandNotFound)
		ctx, cancel := context.WithCancel(t.Context())
		cmd = command(ctx, "sleep", "300")
		rig.Must(t, cmd.Start())
		cancel()
		_, err = cmd.Wait()
		wantError(t, err, context.Canceled)
	}
	round := func() {
		p := w.Policy()
		everyEnding(func(ctx context.Context, program string, args ...string) *outer.Cmd {
			return outer.Command(ctx, p, program, args...)
		})
		own, attached := startedHere(t, w)
		rig.Must(t, attached.Allow(outer.Network{AllowHosts: []string{"a.test"}}))
		everyEnding(own.Command)
		everyEnding(attached.Command)
		rig.Must(t, own.Stop())
		p.Write = []string{w.Outside + "/absent"}
		_, err := outer.Start(t.Context(), filepath.Base(w.Root), p)
		wantError(t, err, outer.ErrPathVanished)
	}

	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // A finalizer would hide a file that was not closed.
	round()                                          // The runtime keeps some things from their first use.
	goroutines, open := runtime.NumGoroutine(), descriptors(os.Getpid())
	defer func() {
		if t.Failed() {
			t.Logf("%d descriptors, then %d", open, descriptors(os.Getpid()))
			_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
		}
	}()
	for range 5 {
		round()
	}
	rig.Eventually(t, "all is released", func() bool {
		return runtime.NumGoroutine() <= goroutines && descriptors(os.Getpid()) <= open && len(rig.Descendants(os.Getpid())) == 0
	})
}
