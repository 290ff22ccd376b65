//go:build linux

package run_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestCommand(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	cmd := outer.Command(t.Context(), w.Policy(), "sh", "-c", `cat; echo "$A" >&2; exit 3`)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = strings.NewReader("in"), &stdout, &stderr, []string{"A=set"}
	result, err := cmd.Run()
	var exit *outer.ExitError
	if !errors.As(err, &exit) || exit.ExitCode != 3 || result.Status != outer.StatusExited || stdout.String() != "in" || stderr.String() != "set\n" {
		t.Errorf("%v, %+v, %q, %q", err, result, &stdout, &stderr)
	}
	if _, err := cmd.Run(); err == nil || errors.As(err, &exit) {
		t.Errorf("a second run gave %v", err)
	}
}

func TestTypedErrors(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	vanished := w.Policy()
	vanished.Write = []string{"gone"}
	for code, cmd := range map[outer.Code]*outer.Cmd{
		outer.ErrPathVanished:    outer.Command(t.Context(), vanished, "true"),
		outer.ErrPolicyInvalid:   outer.Command(t.Context(), w.Policy(), "echo", "a\x00b"),
		outer.ErrCommandNotFound: outer.Command(t.Context(), w.Policy(), "no-such-program"),
	} {
		result, err := cmd.Run()
		var refusal *outer.Error
		if !errors.Is(err, code) || !errors.As(err, &refusal) || refusal.Hint == "" || result.Error.Code != code {
			t.Errorf("want %s, got %v and %+v", code, err, result)
		}
	}
}

// The thread that starts a command ends here, which must not end the sandbox.
func TestCancelAfterTheStartingThreadHasEnded(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := outer.Command(ctx, rig.New(t).Policy(), "sh", "-c", `trap 'echo tidied; exit 5' TERM; read x; sleep 600 & echo ready; wait`)
	in, feed := io.Pipe()
	out, outEnd, err := os.Pipe()
	rig.Must(t, err)
	defer out.Close()
	cmd.Stdin, cmd.Stdout = in, outEnd
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		started <- cmd.Start()
	}()
	rig.Must(t, errors.Join(<-started, outEnd.Close(), feed.Close()))

	lines := bufio.NewReader(out)
	if line, _ := lines.ReadString('\n'); line != "ready\n" {
		t.Fatalf("got %q", line)
	}
	cancel()
	result, err := cmd.Wait()
	if rest, _ := io.ReadAll(lines); !errors.Is(err, context.Canceled) || result.ExitCode != 5 || string(rest) != "tidied\n" {
		t.Errorf("%v, %+v, %q", err, result, rest)
	}
}
