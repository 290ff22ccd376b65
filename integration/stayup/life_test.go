//go:build linux

package stayup_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestStartListStop(t *testing.T) {
	t.Parallel()
	b := started(t)
	b.Run("list").OK().Prints("box  running  " + b.Workspace + "\n")
	b.Run("start", "box").Refused("box", "already running")
	polite := b.background(`trap 'echo bye; exit 3' TERM; sleep 300 & echo ready; wait`)
	inside := rig.Descendants(b.listing().PID)

	b.Run("stop", "box").OK().Quiet()
	if slices.ContainsFunc(inside, alive) {
		t.Error("a process has survived")
	}
	polite.Wait().Exits(3).Prints("bye\n")
	b.Run("list", "--json").OK().Prints("[]\n")
	b.refuses(outer.ErrSandboxDead, "no sandbox named box")
	b.Run("stop", "box").Refused("no sandbox named box")
	b.start()
}

func TestStartHoldsNoneOfTheCallersDescriptors(t *testing.T) {
	t.Parallel()
	b := box{rig.New(t)}
	t.Cleanup(func() { b.Run("stop", "box") })
	b.Host(`yes | airlock ` + strings.Join(rig.Args("start", "box"), " ") + ` 2>&1 3>&1 9>&1 | cat`)
	b.exec("echo up").OK().Prints("up\n")
}

func TestAFailedStartLeavesNoName(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Run("start", "--write", w.Outside+"/absent", "box").Refused("absent")
	for _, name := range []string{"", ".", "..", "../up", "a/b", ".hidden", "a b", "é", "a\nb", strings.Repeat("a", 65)} {
		w.Run("start", name).Refused("cannot name a sandbox")
		w.Run("exec", name, "true").Refused("cannot name a sandbox")
	}
	w.Run("list").OK().Prints("")
	longest := strings.Repeat("a._-", 16)
	w.Run("start", longest).OK()
	w.Run("stop", longest).OK()
}

func TestOneOfManyRacingStartsWins(t *testing.T) {
	t.Parallel()
	b := box{rig.New(t)}
	t.Cleanup(func() { b.Run("stop", "box") })
	results := make([]rig.Result, 64)
	var racers sync.WaitGroup
	for i := range results {
		racers.Go(func() { results[i] = b.Run("start", "box") })
	}
	racers.Wait()
	losers := slices.DeleteFunc(results, func(r rig.Result) bool { return r.Code == 0 })
	if len(losers) != 63 {
		t.Fatalf("%d starts failed", len(losers))
	}
	for _, loser := range losers {
		loser.Refused("already running")
	}
	b.exec("true").OK()
}

func TestACrashedSandboxIsDeadAndItsNameIsFree(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"server", "bwrap", "airlock-inner"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			b := started(t)
			b.exec("touch /tmp/old; sleep 300 &").OK()
			running := b.background("echo ready; sleep 300")
			pid := b.listing().PID
			all := append(rig.Descendants(pid), pid)
			if victim != "server" {
				pid = named(pid, victim)[0]
			}
			rig.Must(t, unix.Kill(pid, unix.SIGKILL))
			running.Wait().Refused()
			rig.Eventually(t, "all has ended", func() bool { return !slices.ContainsFunc(all, alive) })
			b.Run("list").OK().Shows("box  dead")
			b.refuses(outer.ErrSandboxDead, "box is dead")
			b.start()
			b.exec("ls /tmp").OK().Prints("")
		})
	}
}

func TestIdleTimeoutWaitsForCommands(t *testing.T) {
	t.Parallel()
	rig.WithLimit(t, func(limit time.Duration) bool {
		b := box{rig.New(t)}
		t.Cleanup(func() { b.Run("stop", "box") })
		b.Run("start", "--idle-timeout", limit.String(), "box")
		cmd := b.Cmd("exec", "box", "-c", "sleep 300 & echo ready; cat; echo whole")
		stdin, err := cmd.StdinPipe()
		rig.Must(t, err)
		running := b.Launch(cmd)
		if running.Line() != "ready" {
			t.Log(running.Wait())
			return false
		}
		time.Sleep(2 * limit) // Any longer would do too.
		server := b.listing().PID
		if server == 0 {
			t.Fatal("the sandbox has ended under its command")
		}
		all := append(rig.Descendants(server), server)
		rig.Must(t, stdin.Close())
		running.Wait().OK().Prints("whole\n")
		rig.Eventually(t, "all has ended", func() bool { return !slices.ContainsFunc(all, alive) })
		b.Run("list").OK().Prints("")
		return true
	})
}

func TestAForegroundServerEndsOnTERM(t *testing.T) {
	t.Parallel()
	b := box{rig.New(t)}
	server := b.Cmd("start", "--foreground", "box")
	rig.Must(t, server.Start())
	rig.Eventually(t, "it serves", func() bool { return b.exec("true").Code == 0 })
	rig.Must(t, server.Process.Signal(unix.SIGTERM))
	rig.Must(t, server.Wait())
	b.Run("list").OK().Prints("")
}
