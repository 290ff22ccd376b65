package outer

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

// Files reads and changes files from inside a sandbox, within its writable
// mounts. Paths are as the sandbox sees them, relative to its start folder.
// It may be used from many goroutines at once.
//
// A path that leads elsewhere fails with [ErrPathEscapes]; a hidden one, or a
// change to a protected one, with [ErrPathForbidden]; a missing one with
// [ErrPathMissing]. After a timeout the error is an [*ExitError].
type Files struct {
	// Timeout, Notices and ReportFile are as in a [Cmd], for each operation.
	Timeout    time.Duration
	Notices    io.Writer
	ReportFile string
	// Anywhere lets Read, ReadRange, List, Walk and Stat reach all that a command in
	// the sandbox can read. Hidden paths stay hidden, and the other methods ignore it.
	Anywhere bool

	policy  policy.Policy
	sandbox *Sandbox
}

// FilesOf returns Files that start a sandbox with the policy for each operation.
func FilesOf(p Policy) *Files {
	// These have no bearing on files, and a port may be in use by a command with the same policy.
	p.Publish, p.HostPorts, p.KeepFDs, p.Explain = nil, nil, nil, false
	return &Files{policy: policy.Policy(p)}
}

// Files returns the files of s, which include its /tmp.
func (s *Sandbox) Files() *Files { return &Files{sandbox: s} }

// Read copies a regular file to w. It follows links that stay inside.
func (f *Files) Read(ctx context.Context, path string, w io.Writer) error {
	return f.do(ctx, filecmd.Read, path, nil, w)
}

// ReadRange is Read for length bytes from offset, or with a negative length for
// all the rest. It seeks, and it is no error if the file ends sooner.
func (f *Files) ReadRange(ctx context.Context, path string, offset, length int64, w io.Writer) error {
	if offset < 0 {
		return fault.New(fault.PolicyInvalid, "cannot read %s: the offset %d is negative", path, offset).WithHint("count from the start of the file; Stat gives its size")
	}
	return f.do(ctx, filecmd.Read, path, nil, w, offset, length)
}

// Write replaces or creates a file, and any missing parents, with all of r.
// It keeps the file's permissions and refuses a symlink. The change is atomic,
// and is made only once r has returned io.EOF. If Write fails before that, one
// call of r.Read may outlast it.
func (f *Files) Write(ctx context.Context, path string, r io.Reader) error {
	return f.do(ctx, filecmd.Write, path, &frameReader{ctx: ctx, from: r}, io.Discard)
}

// List describes the entries of a folder, sorted by name, without following
// those that are links. For any other path it returns what Stat does.
func (f *Files) List(ctx context.Context, path string) ([]FileInfo, error) {
	return f.describe(ctx, filecmd.List, path)
}

// Stat describes what path leads to. If that is by a link, Target is set.
func (f *Files) Stat(ctx context.Context, path string) (FileInfo, error) {
	infos, err := f.describe(ctx, filecmd.Stat, path)
	if err != nil {
		return FileInfo{}, err
	}
	if len(infos) != 1 {
		return FileInfo{}, malformedAnswer()
	}
	return infos[0], nil
}

// Remove removes anything but a folder, and of a link the link itself.
// It succeeds if the path is already gone.
func (f *Files) Remove(ctx context.Context, path string) error {
	return f.do(ctx, filecmd.Remove, path, nil, io.Discard)
}

// RemoveAll is Remove for folders too. It follows no link, and leaves a tree
// untouched if that holds a protected or hidden path.
func (f *Files) RemoveAll(ctx context.Context, path string) error {
	return f.do(ctx, filecmd.RemoveAll, path, nil, io.Discard)
}

func (f *Files) describe(ctx context.Context, op filecmd.Op, path string) ([]FileInfo, error) {
	tree, err := f.listing(ctx, op, path)
	return tree.Entries, err
}

func (f *Files) listing(ctx context.Context, op filecmd.Op, path string, numbers ...int64) (Tree, error) {
	frames := &limitedBuffer{limit: filecmd.MaxListing}
	if err := f.do(ctx, op, path, nil, frames, numbers...); err != nil {
		return Tree{}, err
	}
	return decodeListing(bytes.NewReader(frames.data))
}

// do runs one operation. It passes none of the caller's descriptors on: for a
// terminal, the command would get a pseudo-terminal, which alters bytes.
func (f *Files) do(ctx context.Context, op filecmd.Op, path string, in *frameReader, out io.Writer, numbers ...int64) error {
	stdout, stderr := &errorRecorder{to: out}, &limitedBuffer{limit: filecmd.MaxFrame}
	cmd := &Cmd{
		Args: filecmd.Argv(op, path, f.Anywhere, numbers...), Stdout: stdout, Stderr: stderr,
		Timeout: f.Timeout, Notices: f.Notices, ReportFile: f.ReportFile, SkipChanges: f.ReportFile == "",
		ctx: ctx, policy: f.policy, sandbox: f.sandbox, onlyReads: op.Reads(),
	}
	if in != nil {
		cmd.Stdin = in
	}
	return runAndAmend(cmd, func(r *Result) error {
		switch {
		case r.Error != nil, r.Status == StatusTimedOut:
			return nil
		case in.failure() != nil:
			return streamFailure("cannot get the content for "+path, in.failure())
		case stdout.err != nil:
			return streamFailure("cannot deliver "+path, stdout.err)
		case r.Status == StatusExited && r.ExitCode != 0 && r.ExitCode <= fault.ExitRefused:
			return decodeFailure(stderr.data)
		default:
			return nil
		}
	})
}
