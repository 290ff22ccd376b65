package outer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

// frameReader encodes what it reads as frames. The empty frame, which commits
// a write, is sent only if the source ends with io.EOF.
type frameReader struct {
	ctx  context.Context
	from io.Reader

	chunk, frames, unread []byte
	ended                 bool
	failed                atomic.Pointer[error]
}

func (f *frameReader) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if f.ended {
			return 0, io.EOF
		}
		f.fill()
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *frameReader) fill() {
	if f.chunk == nil {
		f.chunk = make([]byte, 64<<10)
	}
	n, err := f.from.Read(f.chunk)
	if f.frames = f.frames[:0]; n > 0 {
		f.frames = filecmd.AppendFrame(f.frames, f.chunk[:n])
	}
	// A signal that cancels the write may also end its source, which then looks complete.
	if err = cmp.Or(f.ctx.Err(), err); err == io.EOF {
		f.frames = filecmd.AppendFrame(f.frames, nil)
	} else if err != nil {
		f.failed.Store(&err)
	}
	f.unread, f.ended = f.frames, err != nil
}

// failure returns the error of the source, if there is one and it has failed.
func (f *frameReader) failure() error {
	if f == nil || f.failed.Load() == nil {
		return nil
	}
	return *f.failed.Load()
}

// errorRecorder remembers the error of a writer.
type errorRecorder struct {
	to  io.Writer
	err error
}

func (s *errorRecorder) Write(p []byte) (n int, err error) {
	n, s.err = s.to.Write(p)
	return n, s.err
}

// limitedBuffer collects an answer from the sandbox, which could go on for ever.
type limitedBuffer struct {
	data  []byte
	limit int
}

func (c *limitedBuffer) Write(p []byte) (int, error) {
	if len(c.data)+len(p) > c.limit {
		return 0, fault.New(fault.LimitExceeded, "the answer is past the limit of %d KiB", c.limit>>10).WithHint("list the folder with a command instead")
	}
	c.data = append(c.data, p...)
	return len(p), nil
}

// streamError is an *Error whose cause is an error of the caller's own stream.
type streamError struct {
	refusal *Error
	cause   error
}

func (e streamError) Error() string   { return e.refusal.Error() }
func (e streamError) Unwrap() []error { return []error{e.refusal, e.cause} }

func streamFailure(what string, cause error) error {
	if refusal, ok := cause.(*Error); ok {
		return refusal
	}
	refusal := &Error{Code: fault.FileFailed, Message: fmt.Sprintf("%s: %v", what, cause), Hint: "the file has not changed; check the other end of the stream"}
	return streamError{refusal, cause}
}

// decodeFailure reads why an operation failed. The text is untrusted,
// so only the codes that are about a path or an argument are believed.
func decodeFailure(stderr []byte) error {
	var failure control.Failure
	if control.Decode(stderr, &failure) != nil {
		return malformedAnswer()
	}
	if !slices.Contains([]Code{ErrPathEscapes, ErrPathForbidden, ErrPathMissing, ErrPolicyInvalid}, failure.Code) {
		failure.Code = ErrFileFailed
	}
	return fault.From((*Error)(&failure))
}

func malformedAnswer() error {
	return fault.New(fault.FileFailed, "the file command's answer makes no sense").
		WithHint("check that airlock and airlock-inner are of one release, and that nothing in the sandbox interferes")
}
