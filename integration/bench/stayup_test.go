//go:build linux

package bench_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func BenchmarkExec(b *testing.B) {
	w := gitWorld(b)
	w.Env = append(w.Env, "HOME="+os.Getenv("HOME")) // So that package outer finds the same sandbox.
	w.Run("start", "bench").OK()
	defer w.Run("stop", "bench")
	compare("A command in a sandbox that stays up", 500, bare(w), airlock(w, "airlock exec", "exec", "bench", "--", "true"))

	own, err := outer.Start(b.Context(), "", w.Policy())
	rig.Must(b, err)
	defer func() { rig.Must(b, own.Stop()) }()
	attached, err := outer.Attach("bench")
	rig.Must(b, err)
	in := func(sandbox *outer.Sandbox) func() {
		return func() {
			if _, err := sandbox.Command(b.Context(), "/bin/true").Run(); err != nil {
				b.Error(err)
			}
		}
	}
	compare("The same from Go", 2000, timed("os/exec", func() { rig.Must(b, exec.Command("/bin/true").Run()) }),
		timed("outer.Start", in(own)), timed("outer.Attach", in(attached)))

	var listings []outer.Listing
	rig.Must(b, json.Unmarshal([]byte(w.Run("list", "--json").OK().Stdout), &listings))
	server := listings[0].PID
	pid1 := rig.Descendants(server)[2] // After the mounter and bubblewrap.
	fmt.Println("\nCommands, 64 at a time")
	for batch := range 5 {
		var workers sync.WaitGroup
		for range 64 {
			workers.Go(func() {
				for range 32 {
					in(attached)()
				}
			})
		}
		workers.Wait()
		fmt.Printf("  after %5d: server %d descriptors, %.1f MiB; PID 1 %d descriptors, %.1f MiB\n", (batch+1)*64*32,
			descriptors(server), mebibytes(server, "VmRSS"), descriptors(pid1), mebibytes(pid1, "VmRSS"))
	}
}

// descriptors counts them where /proc lets it: the size of the folder needs no access to it.
func descriptors(pid int) int64 {
	info, err := os.Stat(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil {
		return -1
	}
	return info.Size()
}
