//go:build linux

package fuse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The real kernel is the other side in integration/. These are the cases that git does not bring about.

func TestLayoutsHaveTheKernelsSizes(t *testing.T) {
	for name, sizes := range map[string][2]uintptr{
		"fuse_in_header":  {unsafe.Sizeof(requestHeader{}), 40},
		"fuse_out_header": {unsafe.Sizeof(answerHeader{}), 16},
		"fuse_init_out":   {unsafe.Sizeof(initOut{}), 64},
		"fuse_attr":       {unsafe.Sizeof(Attr{}), 88},
		"fuse_entry_out":  {unsafe.Sizeof(Entry{}), 128},
		"fuse_attr_out":   {unsafe.Sizeof(TimedAttr{}), 104},
		"fuse_open_out":   {unsafe.Sizeof(Opened{}), 16},
		"fuse_setattr_in": {unsafe.Sizeof(Change{}), 88},
		"fuse_create_in":  {unsafe.Sizeof(createIn{}), 16},
		"fuse_write_in":   {unsafe.Sizeof(transferIn{}), 40},
		"fuse_dirent":     {unsafe.Sizeof(direntOut{}), 24},
		"fuse_statfs_out": {unsafe.Sizeof(statfsOut{}), 80},
	} {
		if sizes[0] != sizes[1] {
			t.Errorf("%s has %d bytes, not %d", name, sizes[0], sizes[1])
		}
	}
}

// stub panics in each call that it lacks.
type stub struct {
	FileSystem
	failure   error
	entries   []DirEntry
	forgotten []forgetIn
}

func (s *stub) Lookup(NodeID, string) (Entry, error) { return Entry{Node: 7}, s.failure }
func (s *stub) ReadDir(Handle) []DirEntry            { return s.entries }
func (s *stub) Forget(node NodeID, lookups uint64) {
	s.forgotten = append(s.forgotten, forgetIn{node, lookups})
}

func ask(fs FileSystem, op opcode, body ...[]byte) []byte {
	return respond(fs, append(bytesOf(&requestHeader{opcode: op, unique: 9, node: 2}), slices.Concat(body...)...), new(message))
}

func TestAFailureIsAnsweredByItsErrnoAlone(t *testing.T) {
	for _, c := range []struct {
		op      opcode
		failure error
		want    unix.Errno
	}{
		{opLookup, fmt.Errorf("wrapped: %w", unix.EROFS), unix.EROFS},
		{opLookup, errors.New("no errno"), unix.EIO},
		{opGetAttr, nil, unix.EIO}, // It panics.
		{opLink, nil, unix.EPERM},
		{4711, nil, unix.ENOSYS},
	} {
		want := bytesOf(&answerHeader{length: 16, errno: -int32(c.want), unique: 9})
		if got := ask(&stub{failure: c.failure}, c.op, []byte("name\x00")); !slices.Equal(got, want) {
			t.Errorf("opcode %d, %v: got %v, want %v", c.op, c.failure, got, want)
		}
	}
}

func TestForgettingTakesNoAnswer(t *testing.T) {
	fs := new(stub)
	one := ask(fs, opForget, bytesOf(new(uint64(3))))
	batch := ask(fs, opBatchForget, bytesOf(&word{value: 2}), bytesOf(&[2]forgetIn{{4, 5}, {6, 7}}))
	if want := []forgetIn{{2, 3}, {4, 5}, {6, 7}}; one != nil || batch != nil || !slices.Equal(fs.forgotten, want) {
		t.Errorf("answered %v and %v, and forgot %v", one, batch, fs.forgotten)
	}
}

func TestALongListingComesWholeInParts(t *testing.T) {
	fs := new(stub)
	for length := 1; length <= unix.NAME_MAX; length++ {
		fs.entries = append(fs.entries, DirEntry{strings.Repeat("n", length), unix.S_IFDIR})
	}
	var got []DirEntry
	for part := (transferIn{size: 512}); ; {
		x := &exchange{unread: ask(fs, opReadDir, bytesOf(&part))}
		if take[answerHeader](x); len(x.unread) == 0 {
			break
		} else if len(x.unread) > int(part.size) {
			t.Fatalf("a part has %d bytes", len(x.unread))
		}
		for len(x.unread) > 0 {
			entry := take[direntOut](x)
			got = append(got, DirEntry{string(x.unread[:entry.nameLength]), entry.kind << 12})
			x.unread, part.offset = x.unread[(entry.nameLength+7)/8*8:], int64(entry.next)
		}
	}
	if !slices.Equal(got, fs.entries) {
		t.Errorf("got %d entries of %d, or others", len(got), len(fs.entries))
	}
}
