//go:build linux

package job

import (
	"context"
	"time"

	"github.com/airlock/airlock/outer/internal/command/terminal"
	"github.com/airlock/airlock/shared/fault"
)

// TimedOut is the code of a command whose time ran out before it began.
// A report shows it as a status, never as an error.
const TimedOut fault.Code = "timed-out"

// leastPreparation keeps a very short timeout from ending every run on a busy host before it begins.
const leastPreparation = time.Second

// Prepare runs a step that comes before a command, and cancels it at the
// command's timeout, unless that is zero.
func Prepare(ctx context.Context, timeout time.Duration, step func(context.Context) error) error {
	limited := ctx
	if timeout > 0 {
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, max(timeout, leastPreparation))
		defer cancel()
	}
	switch err := step(limited); {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fault.New(TimedOut, "the time ran out before the command began")
	default:
		return err
	}
}

// Hooks are for a program that catches signals on a command's behalf, as the CLI does.
type Hooks struct {
	// BeforeSpawn is called before the command is handed to a sandbox. Until then it cannot have begun.
	BeforeSpawn func()
	Signals     terminal.Signals
}

type hooksKey struct{}

// WithHooks returns a context under which Start uses the hooks.
func WithHooks(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}
