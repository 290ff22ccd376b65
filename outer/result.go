package outer

import (
	"context"
	"errors"
	"fmt"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

// Fail records err as the reason why the command did not run to its end.
func (r *Result) Fail(err error) { (*report.Report)(r).Fail(err) }

// ExitError is a command that ran and did not exit with 0.
type ExitError struct{ *Result }

func (e *ExitError) Error() string {
	if e.Status == StatusTimedOut {
		return "the command timed out"
	}
	return fmt.Sprintf("exit status %d", e.ExitCode)
}

// typed makes err an *Error, unless it is nil or a context's.
func typed(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.From(err)
}

func refusal(err error) *report.Report {
	r := report.New()
	r.Fail(err)
	return r
}
