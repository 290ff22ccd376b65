//go:build linux

// Package bench_test measures Airlock. Contenders take turns within one run,
// so that each ratio compares medians from the same minutes of the same host.
//
// AIRLOCK_TEST_PEERS may name a node_modules folder that has @openai/codex and
// @anthropic-ai/sandbox-runtime.
package bench_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// contender does something once and says how long the part that counts took.
type contender struct {
	name string
	run  func() time.Duration
}

func timed(name string, run func()) contender {
	return contender{name, func() time.Duration {
		start := time.Now()
		run()
		return time.Since(start)
	}}
}

// program is a contender with no streams, so that only the program is timed.
func program(w *rig.World, name string, argv ...string) contender {
	dir := w.Dir
	return timed(name, func() {
		cmd := exec.Command(argv[0], argv[1:]...)
		if cmd.Dir, cmd.Env = dir, w.Env; cmd.Run() != nil {
			w.T.Fatal(w.Finish(w.Program(argv[0], argv[1:]...)))
		}
	})
}

func airlock(w *rig.World, name string, args ...string) contender {
	return program(w, name, append([]string{rig.Bin("airlock")}, args...)...)
}

// compare prints each contender's median, and its ratio to the first one's.
func compare(title string, rounds int, contenders ...contender) (medians []time.Duration) {
	times := make([][]time.Duration, len(contenders))
	order := rand.New(rand.NewPCG(1, 1))
	for round := range rounds + 1 { // The first only warms up.
		// The kernel is still cleaning up after one when the next starts, so none may always follow the same.
		for _, i := range order.Perm(len(contenders)) {
			if took := contenders[i].run(); round > 0 {
				times[i] = append(times[i], took)
			}
		}
	}
	fmt.Printf("\n%s (medians of %d)\n", title, rounds)
	for i, c := range contenders {
		slices.Sort(times[i])
		medians = append(medians, times[i][rounds/2])
		fmt.Printf("  %-44s %11.3f ms %7.2fx\n", c.name, medians[i].Seconds()*1000, float64(medians[i])/float64(medians[0]))
	}
	return medians
}

// mebibytes returns a field of /proc/PID/status.
func mebibytes(pid int, field string) float64 {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	_, rest, _ := strings.Cut(string(status), "\n"+field+":")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

func gitWorld(b *testing.B) *rig.World {
	w := rig.New(b)
	w.Host("git init -q; touch file")
	return w
}

func bare(w *rig.World) contender {
	git := w.Path(".git")
	return program(w, "bare bubblewrap", "bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--ro-bind", "/", "/",
		"--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind", w.Workspace, w.Workspace, "--ro-bind", git, git, "true")
}
