//go:build linux

package toolchains_test

import (
	"bufio"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

// stallCaches makes the next run that mentions pip wait, by locking a folder of the private cache.
func stallCaches(w *rig.World, folder string) {
	w.T.Helper()
	w.Write(w.Home+"/.cache/pip/http/entry", "")
	w.Sh("true").OK()
	name := strings.TrimSpace(w.Host(`cd ~/.cache/airlock/caches/*; mkdir -p .seed; pwd`))
	lock, err := os.Open(name + "/" + folder)
	rig.Must(w.T, err)
	w.T.Cleanup(func() { _ = lock.Close() })
	rig.Must(w.T, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
}

func TestPreparingCachesShowsProgressAndCanBeEnded(t *testing.T) {
	t.Parallel()
	if !mirrored() {
		t.Skip("layers need no preparing")
	}
	for name, folder := range map[string]string{"behind clean": ".", "behind another run": ".seed"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			stallCaches(w, folder)
			w.Sh("touch started # pip", "--timeout", "50ms").Exits(124)

			master, tty, err := pty.Open()
			rig.Must(t, err)
			defer master.Close()
			cmd := w.Cmd("-c", "touch started # pip")
			cmd.Stderr = tty
			rig.Must(t, cmd.Start())
			rig.Must(t, tty.Close())
			if line, err := bufio.NewReader(master).ReadString('\n'); !strings.Contains(line, "the private ") {
				t.Errorf("the terminal shows %q: %v", line, err)
			}
			rig.Must(t, cmd.Process.Signal(unix.SIGINT))
			// Any failure will not do: the rig kills a run that hangs.
			err = cmd.Wait()
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != unix.SIGINT && status.ExitStatus() != 130 || w.Exists("started") {
				t.Errorf("the interrupt did not end the start: %v", err)
			}
		})
	}
}
