//go:build linux

package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestMergeFileRecordsItsSource(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	must(t, os.WriteFile("p.json", []byte(`{"hide": "a"}`), 0o600), os.Symlink("p.json", "link"))
	var p Policy
	must(t, p.MergeFile(SourceUserFile, "missing"), p.MergeFile(SourceUserFile, "p.json/missing"),
		p.MergeFile(SourceUserFile, "link"), p.MergeFile(SourceFile, "p.json"))
	wantPolicy(t, p, Policy{Hide: []string{"a", "a"}, Sources: []Source{
		{SourceUserFile, filepath.Join(dir, "link")}, {SourceFile, filepath.Join(dir, "p.json")},
	}})
}

func TestMergeFileReadsDescriptors(t *testing.T) {
	pipe := make([]int, 2)
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	must(t, err, unix.Pipe(pipe))
	for _, ends := range [][]int{pipe, sockets[:]} {
		_, err := unix.Write(ends[1], []byte(`{"explain": true}`))
		must(t, err, unix.Close(ends[1]))
		var p Policy
		path := fmt.Sprintf("/dev/fd/%d", ends[0])
		must(t, p.MergeFile(SourceFile, path), unix.Close(ends[0]))
		wantPolicy(t, p, Policy{Explain: true, Sources: []Source{{SourceFile, path}}})
	}
}

func TestMergeFileRefuses(t *testing.T) {
	t.Chdir(t.TempDir())
	atLimit := "{}" + strings.Repeat(" ", maxFileSize-2)
	must(t, unix.Mkfifo("fifo", 0o600), os.Symlink("missing", "dangling"), os.WriteFile("empty", nil, 0o600),
		os.WriteFile("full", []byte(atLimit), 0o600), os.WriteFile("large", []byte(atLimit+" "), 0o600))
	must(t, new(Policy).MergeFile(SourceFile, "full"))
	for _, test := range []struct {
		kind SourceKind
		path string
		code fault.Code
		want string
	}{
		{SourceFile, "missing", fault.PolicyInvalid, "no such file"},
		{SourceFile, ".", fault.PolicyInvalid, "is a directory"},
		{SourceFile, "large", fault.LimitExceeded, "1 MiB"},
		{SourceFile, "/dev/zero", fault.LimitExceeded, "1 MiB"},
		{SourceUserFile, "fifo", fault.PolicyInvalid, "not a regular file"},
		{SourceUserFile, "dangling", fault.PolicyInvalid, "--no-config"},
		{SourceUserFile, "empty", fault.PolicyInvalid, "is empty"},
	} {
		var p Policy
		wantRefusal(t, p.MergeFile(test.kind, test.path), test.code, test.path, test.want)
		wantPolicy(t, p, Policy{})
	}
}
