//go:build linux

package serve

import (
	"context"
	"errors"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
	"github.com/airlock/airlock/shared/fault"
)

// The codes that only the protocol has.
const (
	codeInvalid   outer.Code = "request-invalid"
	codeCancelled outer.Code = "cancelled"
	codeTimedOut  outer.Code = "timed-out"
)

// errorData is the data of every error.
type errorData struct {
	Code    outer.Code     `json:"code"`
	Hint    string         `json:"hint"`
	Report  *outer.Result  `json:"report,omitempty"`
	Changes *outer.Changes `json:"changes,omitempty"`
}

// detailed is an error that comes with a report, or with a draft's changes.
type detailed struct {
	error
	report  *outer.Result
	changes *outer.Changes
}

func (d detailed) Unwrap() error { return d.error }

// Describe implements jsonrpc.Handler.
func (*server) Describe(err error) *jsonrpc.Error {
	if e, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return &jsonrpc.Error{Code: e.Code, Message: e.Message, Data: errorData{Code: codeInvalid, Hint: "see docs/serve.md for the methods and their params"}}
	}
	e := refusalFor(err)
	details, _ := errors.AsType[detailed](err)
	return &jsonrpc.Error{Code: jsonrpc.ServerError, Message: e.Error(), Data: errorData{e.Code, e.Hint, details.report, details.changes}}
}

func refusalFor(err error) *outer.Error {
	switch exit, stopped := errors.AsType[*outer.ExitError](err); {
	case errors.Is(err, context.Canceled):
		return fault.New(codeCancelled, "the request was cancelled").WithHint("send it again, and keep the server's input open until it is answered")
	case stopped && exit.Status == outer.StatusTimedOut:
		return timedOut()
	case stopped:
		return fault.New(outer.ErrFileFailed, "the file command was stopped: %v", exit).WithHint("try again; a command in the sandbox, or its end, may have killed it")
	default:
		return fault.From(err)
	}
}

func timedOut() *outer.Error {
	return fault.New(codeTimedOut, "the time ran out").WithHint("give a longer timeout")
}

func invalid(format string, args ...any) error {
	return jsonrpc.Errorf(jsonrpc.InvalidParams, format, args...)
}

func missing(key string) error { return invalid("%q is missing", key) }
