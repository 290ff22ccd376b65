//go:build linux

package stayup_test

import (
	"bufio"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestAnExecThatWaitsForCachesCanBeEnded(t *testing.T) {
	t.Parallel()
	rig.OnlyFallback(t)
	b := started(t)
	b.Write(b.Home+"/.cache/pip/http/entry", "")
	name := strings.TrimSpace(b.Host(`cd ~/.cache/airlock/caches/*; mkdir -p .seed; cd .seed; pwd`))
	lock, err := os.Open(name)
	rig.Must(t, err)
	defer func() { _ = lock.Close() }()
	rig.Must(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	server := b.listing().PID
	waiting := func() bool { return strings.Contains(b.Host("ls -l /proc/"+strconv.Itoa(server)+"/fd || :"), name) }

	result, report := b.Report("exec", "--timeout", "50ms", "box", "-c", "touch ran # pip")
	if result.Exits(124); report.Started || report.Status != outer.StatusTimedOut {
		t.Errorf("the report is %+v", report)
	}
	for _, sig := range []unix.Signal{unix.SIGTERM, unix.SIGKILL} {
		master, tty, err := pty.Open()
		rig.Must(t, err)
		defer func() { _ = master.Close() }()
		cmd := b.Cmd("exec", "box", "-c", "touch ran # pip")
		cmd.Stderr = tty
		rig.Must(t, cmd.Start())
		rig.Must(t, tty.Close())
		if line, err := bufio.NewReader(master).ReadString('\n'); !strings.Contains(line, "private caches") {
			t.Errorf("the terminal shows %q: %v", line, err)
		}
		rig.Eventually(t, "the server waits for the lock", waiting)
		rig.Must(t, cmd.Process.Signal(sig))
		_ = cmd.Wait()
		rig.Eventually(t, "the server has given up", func() bool { return !waiting() })
	}
	// Had it gone on, it would have filled the cache once it stopped waiting for the lock.
	if b.Exists("ran") || b.Exists(name+"/pip") {
		t.Error("the work went on")
	}
}
