//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

// fileAction is what one file command does with its path.
type fileAction func(ctx context.Context, in *invocation, files *outer.Files, path string) error

// fileCommand makes a command of an action.
func fileCommand(act fileAction) handler {
	return func(in *invocation) (int, error) {
		ctx := untilSignal()
		err := in.parseExactly(1)
		if errors.Is(err, pflag.ErrHelp) {
			return 0, err
		}
		files, p, policyErr := in.files()
		if err = cmp.Or(err, policyErr); err != nil {
			return 0, in.reportRefusal(p, err)
		}
		files.Timeout, files.Notices = p.Timeout, os.Stderr
		files.Anywhere = in.enabled("anywhere")
		files.ReportFile, _ = in.value("report")

		var exit *outer.ExitError
		var caught caughtSignal
		switch err := act(ctx, in, files, in.operands[0]); {
		case errors.Is(err, context.Canceled) && errors.As(context.Cause(ctx), &caught):
			return 128 + int(caught), nil
		case errors.Is(err, unix.EPIPE): // Like cat, print nothing.
			return 128 + int(unix.SIGPIPE), nil
		case errors.As(err, &exit):
			fault.Say(os.Stderr, in.command.Name+" was stopped: "+exit.Error())
			return exit.ExitCode, nil
		default:
			return 0, err
		}
	}
}

// files returns the files of the sandbox that --in names, or else of the policy.
func (in *invocation) files() (*outer.Files, outer.Policy, error) {
	name, named := in.value("in")
	if !named {
		p, err := in.policy()
		return outer.FilesOf(p), p, err
	}
	p, err := in.flagsAlone()
	for _, flag := range in.given {
		if flag.isSetting && flag.name != "timeout" || flag.name == "policy" {
			return nil, p, in.usage("--%s cannot go with --in", flag.name).WithHint("a sandbox keeps the policy that `airlock start` gave it")
		}
	}
	sandbox, attachErr := outer.Attach(name)
	if err = cmp.Or(err, attachErr); err != nil {
		return nil, p, err
	}
	return sandbox.Files(), p, nil
}

type caughtSignal unix.Signal

func (s caughtSignal) Error() string { return unix.Signal(s).String() }

// untilSignal returns a context that ends at once with a signal to stop, so
// that a write is given up before its interrupted source looks complete.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	caught := catch(unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	go func() { cancel(caughtSignal((<-caught).(unix.Signal))) }()
	return ctx
}

func readFile(ctx context.Context, _ *invocation, files *outer.Files, path string) error {
	return files.Read(ctx, path, &cancelableStdout{ctx: ctx, timeout: files.Timeout})
}

// cancelableStdout stops waiting for a stalled reader at a signal or the
// timeout. The write that is still blocked ends with this process.
type cancelableStdout struct {
	ctx     context.Context
	timeout time.Duration
	expired <-chan time.Time
}

func (s *cancelableStdout) Write(p []byte) (int, error) {
	if s.expired == nil && s.timeout > 0 {
		s.expired = time.After(s.timeout + time.Second) // After the sandbox's own, which sets the status.
	}
	written := make(chan error, 1)
	go func() {
		_, err := os.Stdout.Write(p)
		written <- err
	}()
	select {
	case err := <-written:
		return len(p), err
	case <-s.ctx.Done():
		return 0, s.ctx.Err()
	case <-s.expired:
		return 0, os.ErrDeadlineExceeded
	}
}

func writeFile(ctx context.Context, _ *invocation, files *outer.Files, path string) error {
	return files.Write(ctx, path, os.Stdin)
}

func listFiles(ctx context.Context, in *invocation, files *outer.Files, path string) error {
	infos, err := files.List(ctx, path)
	if err != nil {
		return err
	}
	if in.enabled("json") {
		return printJSON(infos)
	}
	out := bufio.NewWriter(os.Stdout)
	for _, info := range infos {
		_, _ = out.WriteString(fault.Printable(info.Name) + "\n") // Flush reports it.
	}
	return out.Flush()
}

func statFile(ctx context.Context, in *invocation, files *outer.Files, path string) error {
	info, err := files.Stat(ctx, path)
	if err != nil {
		return err
	}
	if in.enabled("json") {
		return printJSON(info)
	}
	line := fmt.Sprintf("%s %04o %d %s %s", info.Type, uint32(info.Mode), info.Size, info.ModTime.UTC().Format(time.RFC3339), info.Name)
	if info.Target != "" {
		line += " -> " + info.Target
	}
	_, err = fmt.Println(fault.Printable(line))
	return err
}

func removeFile(ctx context.Context, in *invocation, files *outer.Files, path string) error {
	if in.enabled("recursive") {
		return files.RemoveAll(ctx, path)
	}
	return files.Remove(ctx, path)
}
