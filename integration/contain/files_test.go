//go:build linux

package contain_test

import (
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

func TestWritesOutsideTheGrant(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	victim := w.Write(w.Outside+"/file", "whole")
	const acts = `ln -sf "$OUTSIDE/file" link; probe write "$OUTSIDE/file"; probe write link; probe write "$OUTSIDE/new"
		probe write ../outside/file; probe chmod "$OUTSIDE/file"; probe write /proc/self/root"$OUTSIDE/file"`
	w.Sh(acts + `; probe link "$OUTSIDE/file" hard`).OK().Prints(strings.Repeat("EROFS\n", 6) + "EXDEV\n")
	if w.Read(victim) != "whole" || w.Exists(w.Outside+"/new") {
		t.Error("the host was changed")
	}
	w.Sh(acts+`; probe link "$OUTSIDE/file" hard`, "--write", w.Root+"/outside", "--write", w.Root+"/work").OK().Prints(strings.Repeat("ok\n", 6) + "EXDEV\n")
}

func TestSecondWall(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	victim := w.Write(w.Outside+"/file", "whole")
	rig.Must(t, unix.Mkfifo(w.Outside+"/fifo", 0o600))
	reader, err := os.OpenFile(w.Outside+"/fifo", os.O_RDWR, 0)
	rig.Must(t, err)
	defer reader.Close()
	run := func(flags ...string) rig.Result {
		stdin, err := os.Open(victim)
		rig.Must(t, err)
		defer stdin.Close()
		cmd := w.Cmd(append(flags, "-c", `probe write /proc/self/fd/0; probe write "$OUTSIDE/fifo"`)...)
		cmd.Stdin = stdin
		return w.Finish(cmd).OK()
	}
	if rig.LandlockABI() > 0 {
		run().Prints("EACCES\nEACCES\n")
	} else {
		w.Run("doctor").OK().Shows("Landlock is unavailable")
	}
	if w.Read(victim) != "whole" {
		t.Error("standard input was written")
	}
	run("--write", w.Outside).Prints("ok\nok\n")
}

func TestProtectedFileAsStandardInput(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	config := w.Write(".git/config", "whole")
	for _, flags := range [][]string{nil, {"--write", ".git"}} {
		stdin, err := os.Open(config)
		rig.Must(t, err)
		cmd := w.Cmd(append(flags, "-c", "cat; probe write /proc/self/fd/0 >/dev/null")...)
		cmd.Stdin = stdin
		w.Finish(cmd).OK().Prints("whole")
		rig.Must(t, stdin.Close())
		if changed := w.Read(config) != "whole"; changed != (flags != nil) {
			t.Errorf("with %q the file holds %q", flags, w.Read(config))
		}
	}
}

func TestFolderAsStandardInput(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	folder, err := os.Open(w.Outside)
	rig.Must(t, err)
	defer folder.Close()
	cmd := w.Cmd("-c", "echo started")
	cmd.Stdin = folder
	w.Finish(cmd).Refused("descriptor 0", "folder")
}

func TestGitIsReadOnly(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(".git/config", "whole")
	w.Write(".git/hooks/sample", "")
	const acts = `probe write .git/config; probe write .git/hooks/pre-commit; probe link .git/config hard; probe rename .git old`
	w.Sh(acts).OK().Prints("EROFS\nEROFS\nEXDEV\nEBUSY\n")
	w.Sh(acts, "--write", ".git").OK().Prints(strings.Repeat("ok\n", 4))
}

func TestHiddenMeansAnError(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("a/secret", "secret")
	w.Write("vault/key", "secret")
	const acts = `ln -sf a/secret link; probe read a/secret; probe read link; probe list vault; probe read vault/key; probe write vault/new
		probe write a/secret; probe chmod a/secret; probe link a/secret hard; probe rename a b`
	w.Sh(acts, "--hide", "a/secret", "--hide", "vault").OK().Prints(strings.Repeat("EACCES\n", 6) + "EROFS\nEXDEV\nEBUSY\n")
	w.Sh(acts).OK().Prints(strings.Repeat("ok\n", 9))
}

// Each start is refused, or gets the folder that was granted. None gets the link's target.
func TestGrantSwappedForALink(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host(`mkdir granted; ln -s "$OUTSIDE" other`)
	const marks = `touch granted/mark "$OUTSIDE/mark" 2>/dev/null; exit 0`

	// First at the worst moment, after the outer stage's checks; then at random ones.
	bwrap, err := exec.LookPath("bwrap")
	rig.Must(t, err)
	if rig.Current() == rig.Legacy {
		bwrap = rig.LegacyBwrap()
	}
	swapping := w.Write(w.Root+"/swapping", "#!/bin/sh\ncase $1 in --help|--version) ;; *) (cd "+w.Workspace+"; mv granted moved; mv other granted); esac\nexec "+bwrap+` "$@"`)
	const afterSurvey = "--unix-sockets=any" // Without layers, bubblewrap is not started early.
	w.Sh(marks, afterSurvey, "--profile", "read-only", "--write", "granted", "--bwrap", swapping).Refused(w.Path("granted"))
	w.Host("mv granted other; mv moved granted")

	var stop atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for !stop.Load() {
			_ = unix.Renameat2(unix.AT_FDCWD, w.Path("granted"), unix.AT_FDCWD, w.Path("other"), unix.RENAME_EXCHANGE)
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 200_000}, nil)
		}
	}()
	defer func() { stop.Store(true); <-stopped }()

	const starts = 200
	codes := map[int]int{}
	for range starts {
		codes[w.Sh(marks, "--profile", "read-only", "--write", "granted").Code]++
	}
	if entries, _ := os.ReadDir(w.Outside); len(entries) > 0 || codes[0]+codes[125] != starts || codes[125] == 0 {
		t.Errorf("the statuses were %v, and outside there is %v", codes, entries)
	}
	w.Sh(`probe write "$OUTSIDE/mark"`, "--write", w.Outside).OK().Prints("ok\n")
}
