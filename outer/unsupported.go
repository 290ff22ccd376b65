//go:build !linux

package outer

import (
	"context"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

// Programs that import this package build everywhere, and are refused at run time.

func unsupported() error { return fault.Unsupported(runtime.GOOS) }

type backend interface {
	Grant(policy.Policy) ([]string, error)
	Stop() error
	Wait() error
	Unreported() []string
}

type run struct{ began time.Time }

func (*run) start(*Cmd) error              { return unsupported() }
func (*run) signal(os.Signal) error        { return unsupported() }
func (*run) resize(TerminalSize) error     { return unsupported() }
func (*run) wait() (*report.Report, error) { return refusal(unsupported()), nil }

func dryRun(*Cmd) (string, error)                { return "", unsupported() }
func pin(p policy.Policy) (policy.Policy, error) { return p, unsupported() }
func start(context.Context, string, policy.Policy) (backend, string, error) {
	return nil, "", unsupported()
}
func allow(backend, policy.Policy) error                     { return unsupported() }
func attach(string) (backend, error)                         { return nil, unsupported() }
func list() ([]Listing, error)                               { return nil, unsupported() }
func clean() (Freed, error)                                  { return Freed{}, unsupported() }
func examine(context.Context, policy.Policy, *Checkup) error { return unsupported() }
func execBwrap(string, []string) error                       { return unsupported() }
func runAndAmend(*Cmd, func(*Result) error) error            { return unsupported() }

func (Workspace) drafts() ([]Draft, error) { return nil, unsupported() }
func (Workspace) changes(context.Context, string, []string) ([]Change, error) {
	return nil, unsupported()
}
func (Workspace) diff(context.Context, io.Writer, string, []string) error { return unsupported() }
func (Workspace) apply(context.Context, string, []string) (*Changes, error) {
	return nil, unsupported()
}
func (Workspace) discard(string) error                   { return unsupported() }
func (Workspace) undo(context.Context) (*Changes, error) { return nil, unsupported() }
func allDrafts() ([]Draft, error)                        { return nil, unsupported() }
func discardAll(context.Context) (int, error)            { return 0, unsupported() }
