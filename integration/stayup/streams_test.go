//go:build linux

package stayup_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestOutputInAFilterArrives(t *testing.T) {
	rig.Need(t, "bash")
	// The filter writes only once the command is gone.
	const filter = `read -r line; while kill -0 $$ 2>/dev/null; do :; done; echo "$line"`
	for script, flags := range map[string][]string{
		`exec > >(` + filter + `); echo last`:                               nil,
		`mkfifo /tmp/$$; { ` + filter + `; } </tmp/$$ & echo last >/tmp/$$`: {"--no-proc"},
	} {
		b := started(t, flags...)
		for range 5 {
			b.Run("exec", "box", "--", "bash", "-c", script).OK().Prints("last\n")
			b.Run(append(append([]string{"run"}, flags...), "--", "bash", "-c", script)...).OK().Prints("last\n")
		}
		b.Sh("sleep 300 & echo left", flags...).OK().Prints("left\n")
	}
}

func TestOutputThatNobodyReadsDoesNotHoldUpTheEnd(t *testing.T) {
	t.Parallel()
	b := started(t)
	for name, c := range map[string]struct {
		args   []string
		signal unix.Signal
		status int
	}{
		"exec, timeout":       {[]string{"exec", "--timeout", "1s", "box", "--", "yes"}, 0, 124},
		"run, timeout":        {[]string{"run", "--timeout", "1s", "--", "yes"}, 0, 124},
		"exec, exited before": {[]string{"exec", "--timeout", "1s", "box", "--", "head", "-c", "100000", "/dev/zero"}, 0, 124},
		"exec, TERM":          {[]string{"exec", "box", "-c", "head -c 100000 /dev/zero; touch full; exec yes"}, unix.SIGTERM, 143},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			unread, out, err := os.Pipe()
			rig.Must(t, err)
			defer func() { _, _ = unread.Close(), out.Close() }()
			cmd := b.Cmd(c.args...)
			cmd.Stdout, cmd.Stderr = out, out
			if rig.Must(t, cmd.Start()); c.signal != 0 {
				rig.Eventually(t, "the pipe is full", func() bool { return b.Exists("full") })
				rig.Must(t, cmd.Process.Signal(c.signal))
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != c.status {
				t.Errorf("airlock ended with %v", cmd.ProcessState)
			}
		})
	}
}

func TestAnErrorFromStdinIsReturned(t *testing.T) {
	t.Parallel()
	broken := errors.New("broken input")
	cmd := outer.Command(t.Context(), rig.New(t).Policy(), "cat")
	cmd.Stdin = io.MultiReader(strings.NewReader("part"), iotest.ErrReader(broken))
	if out, err := cmd.Output(); string(out) != "part" || !errors.Is(err, broken) {
		t.Errorf("got %q, %v", out, err)
	}
}
