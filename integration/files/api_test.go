//go:build linux

package files_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestGoAPI(t *testing.T) {
	t.Parallel()
	w, ctx := rig.New(t), t.Context()
	for _, files := range []*outer.Files{outer.FilesOf(w.Policy()), start(w).Files()} {
		rig.Must(t, files.Write(ctx, "dir/file", iotest.DataErrReader(iotest.OneByteReader(strings.NewReader("data")))))
		var content bytes.Buffer
		rig.Must(t, files.Read(ctx, "dir/file", &content))
		info, err := files.Stat(ctx, "dir/file")
		rig.Must(t, err)
		list, err := files.List(ctx, "dir")
		rig.Must(t, err)
		if content.String() != "data" || info.Type != outer.TypeFile || info.Size != 4 || len(list) != 1 || list[0] != info {
			t.Fatalf("got %q, %+v, %+v", &content, info, list)
		}

		for path, want := range map[string]outer.Code{"..": outer.ErrPathEscapes, "absent": outer.ErrPathMissing, "dir": outer.ErrFileFailed, "a\x00": outer.ErrPolicyInvalid} {
			var refusal *outer.Error
			if err := files.Read(ctx, path, io.Discard); !errors.Is(err, want) || !errors.As(err, &refusal) {
				t.Errorf("%q: got %v, want %v", path, err, want)
			}
		}
		rig.Must(t, files.Remove(ctx, "dir/file"))
		lists(w, "dir")
		rig.Must(t, files.RemoveAll(ctx, "dir"))
		lists(w, ".")
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestBrokenStreamsCommitNothing(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("file", "old")
	broken := errors.New("broken")
	part := func(then io.Reader) io.Reader { return io.MultiReader(bytes.NewReader(make([]byte, 1<<20)), then) }
	for _, files := range []*outer.Files{outer.FilesOf(w.Policy()), start(w).Files()} {
		for _, path := range []string{"file", "new/file"} {
			if err := files.Write(t.Context(), path, part(iotest.ErrReader(broken))); !errors.Is(err, broken) || !errors.Is(err, outer.ErrFileFailed) {
				t.Errorf("a reader that fails: got %v", err)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		if err := files.Write(ctx, "file", part(readerFunc(func([]byte) (int, error) { cancel(); return 0, io.EOF }))); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled write: got %v", err)
		}
		cancel()
		holds(w, "file", "old")
		lists(w, ".", "file")

		r, closed := io.Pipe()
		rig.Must(t, r.CloseWithError(broken))
		if err := files.Read(t.Context(), "file", closed); !errors.Is(err, broken) {
			t.Errorf("a writer that fails: got %v", err)
		}
	}
}
