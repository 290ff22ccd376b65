//go:build linux

package files_test

import (
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

func TestBytesRoundTrip(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, flags := range [][]string{nil, {"--no-proc", "--unix-sockets", "none"}} {
		for _, size := range []int{0, 1, 64 << 10, 3<<20 + 1} {
			data := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(data)
			write(w, string(data), append(flags, "a/b/file")...).OK().Prints("").Quiet()
			holds(w, "a/b/file", string(data))
			w.Run(append([]string{"read", "a/b/file"}, flags...)...).OK().Prints(string(data)).Quiet()
		}
	}
	lists(w, "a/b", "file")
}

func TestWriteKeepsTheMode(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("touch script private frozen setuid; chmod 775 script; chmod 600 private; chmod 444 frozen; chmod 4755 setuid")
	w.Host(`umask 027; for f in script private frozen setuid dir/new; do echo new | airlock ` + strings.Join(rig.Args("write"), " ") + ` $f; done`)
	if got := w.Host("stat -c %a script private frozen setuid dir dir/new; cat frozen"); got != "775\n600\n444\n755\n750\n640\nnew\n" {
		t.Fatalf("got %q", got)
	}
}

func TestWriteLeavesOtherHardLinksAlone(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host(`echo old >"$OUTSIDE/file"; ln "$OUTSIDE/file" file`)
	write(w, "new", "file").OK()
	holds(w, "file", "new")
	holds(w, w.Outside+"/file", "old\n")
}

func TestOnlyRegularFiles(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("mkfifo fifo; mkdir dir; touch device")
	for _, command := range []string{"read", "write"} {
		w.Run(command, "fifo").Exits(65).Says("not a regular file")
		w.Finish(w.OnOtherHost("mount --bind /dev/zero device", command, "device")).Exits(65).Prints("").Says("not a regular file")
		w.Run(command, "dir").Refused("is a directory")
	}
	write(w, "x", "new/").Refused("is a directory")
	w.Run("stat", "fifo").OK().Shows("fifo 06")
	lists(w, ".", "device", "dir", "fifo")
}

func TestFileThatIsAMount(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	file := w.Write(w.Outside+"/file", "old")
	write(w, "new", "--write", file, file).Exits(65).Says("cannot be replaced atomically", "grant its folder")
	w.Run("read", "--write", file, file).OK().Prints("old")
	write(w, "new", "--write", w.Outside, file).OK()
	holds(w, file, "new")
}

func TestFullDiskLeavesTheOldContent(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, path := range []string{"file", "new/file"} {
		w.Finish(w.OnOtherHost(`mount -t tmpfs -o size=256k none "$PWD"; cd "$PWD"; echo old >file
			head -c 1000000 /dev/zero | "$@" || echo "exit $?"
			ls -A; cat file
			echo small | "$@"; cat `+path+`; exit`, "write", path)).
			OK().Prints("exit 125\nfile\nold\nsmall\n").Says("no space left on device")
	}
}

// midWrite starts a write, and returns once the sandbox has taken part of the content.
func midWrite(w *rig.World, args ...string) (*exec.Cmd, io.Closer) {
	cmd := w.Cmd(append([]string{"write"}, args...)...)
	in, err := cmd.StdinPipe()
	rig.Must(w.T, err)
	rig.Must(w.T, cmd.Start())
	_, err = in.Write(make([]byte, 4<<20)) // More than the pipes between can hold.
	rig.Must(w.T, err)
	return cmd, in
}

// writers prints the ids of the file commands in a sandbox.
const writers = `for p in /proc/[0-9]*; do if tr '\0' ' ' <$p/cmdline 2>/dev/null | grep -q '^[^ ]*airlock-inner --file'; then echo ${p#/proc/}; fi; done`

func TestSignalMidWriteLeavesTheOldContent(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{unix.SIGKILL, unix.SIGTERM, unix.SIGINT} {
		w := rig.New(t)
		w.Write("file", "old")
		cmd, _ := midWrite(w, "file")
		inside := rig.Descendants(cmd.Process.Pid)
		holds(w, "file", "old")
		rig.Must(t, cmd.Process.Signal(sig))
		if err := cmd.Wait(); err == nil || sig != unix.SIGKILL && cmd.ProcessState.ExitCode() != 128+int(sig) {
			t.Errorf("%v: it ended with %v", sig, err)
		}
		for _, pid := range inside {
			rig.Eventually(t, "the sandbox has ended", func() bool { return strings.Contains("Z", rig.ProcessState(pid)) })
		}
		holds(w, "file", "old")
		lists(w, ".", "file")
	}
}

func TestKillMidWriteInASandboxThatStaysUp(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("file", "old")
	startNamed(w)

	caller, _ := midWrite(w, "--in", "box", "file")
	rig.Must(t, caller.Process.Kill())
	_ = caller.Wait()
	rig.Eventually(t, "the write has ended", func() bool { return w.Run("exec", "box", "-c", writers).OK().Stdout == "" })
	holds(w, "file", "old")

	caller, in := midWrite(w, "--in", "box", "file")
	w.Run("exec", "box", "-c", "kill -KILL $("+writers+")").OK()
	rig.Must(t, in.Close())
	if _ = caller.Wait(); caller.ProcessState.ExitCode() != 137 {
		t.Errorf("it ended with %v", caller.ProcessState)
	}
	holds(w, "file", "old")
	lists(w, ".", "file")
}

func TestWriteWhereANamelessFileCannotBeLinked(t *testing.T) {
	t.Parallel()
	runtime.LockOSThread() // For good: the thread ends with the test.
	rig.Must(t, rig.RefuseCalls(rig.Refusal{Number: unix.SYS_LINKAT, Errno: unix.ENOENT}))
	w := rig.New(t)
	write(w, "old", "file").OK()

	cmd, _ := midWrite(w, "file")
	if names := w.Host("ls -A"); !strings.HasPrefix(names, ".airlock-") {
		t.Fatalf("want a draft with a name, not %q", names)
	}
	rig.Must(t, cmd.Process.Signal(unix.SIGTERM))
	_ = cmd.Wait()
	holds(w, "file", "old")
	lists(w, ".", "file")
}

func TestStalledStreams(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	old := strings.Repeat("old", 1<<20)
	w.Write("file", old)
	pipe := func() (r, wr *os.File) {
		r, wr, err := os.Pipe()
		rig.Must(t, err)
		t.Cleanup(func() { _, _ = r.Close(), wr.Close() })
		return r, wr
	}

	cmd := w.Cmd("write", "--timeout", "1s", "file")
	cmd.Stdin, _ = pipe()
	w.Finish(cmd).Exits(124).Says("timed out")
	holds(w, "file", old)

	cmd = w.Cmd("read", "--timeout", "1s", "file")
	_, cmd.Stdout = pipe()
	w.Finish(cmd).Exits(124).Says("timed out")

	cmd = w.Cmd("read", "file")
	gone, out := pipe()
	rig.Must(t, gone.Close())
	cmd.Stdout = out
	w.Finish(cmd).Exits(141).Quiet()
}

func TestTerminalGetsExactBytes(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	const data = "a\nb\r\x03\x04\xff"
	w.Write("file", data)
	master, terminal, err := pty.Open()
	rig.Must(t, err)
	defer func() { _ = master.Close() }()
	modes, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	rig.Must(t, err)
	modes.Oflag &^= unix.OPOST
	rig.Must(t, unix.IoctlSetTermios(int(terminal.Fd()), unix.TCSETS, modes))

	cmd := w.Cmd("read", "file")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	w.Finish(cmd).OK()
	got := make([]byte, len(data))
	if _, err = io.ReadFull(master, got); string(got) != data {
		t.Fatalf("got %q, %v", got, err)
	}

	_, err = master.WriteString("typed\n\x04")
	rig.Must(t, err)
	cmd = w.Cmd("write", "file")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	w.Finish(cmd).OK()
	holds(w, "file", "typed\n")
	rig.Must(t, terminal.Close())
}
