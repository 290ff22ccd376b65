package gitfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/gitfile/gittest"
)

// realIndex has git write an index, and returns it with git's own listing.
func realIndex(t testing.TB, format string, version int) (index []byte, listing string) {
	t.Helper()
	dir := t.TempDir()
	listing = gittest.Shell(t, dir, fmt.Sprintf("set -- %d %s; ", version, format)+`git init -q --object-format=$2
		mkdir -p d/e; for name in a ab abc abcd abcde abcdef abcdefg abcdefgh d/e/f d/e/g "$(printf 'caf\351\nx')"; do echo "$name" >"$name"; done
		chmod +x ab; ln -s a link; git add .
		object=$(git hash-object a)
		git update-index --add --cacheinfo 160000,$object,nested --cacheinfo 100644,$object,long/$(printf '%04090d' 0)
		test $1 = 2 || git update-index --skip-worktree abc
		git -c index.threads=3 update-index --index-version $1 --force-write-index
		git ls-files -sz`)
	index, err := os.ReadFile(dir + "/.git/index")
	if err != nil || int(index[7]) != version {
		t.Fatalf("git wrote no index of version %d: %v", version, err)
	}
	return index, listing
}

func parse(index []byte, hash Hash) (listing string, err error) {
	_, err = ParseIndex(index, hash, func(e Entry) { listing += fmt.Sprintf("%06o %s 0\t%s\x00", e.Mode, e.Object, e.Name) })
	return listing, err
}

func TestIndexAgreesWithGit(t *testing.T) {
	for format, hash := range map[string]Hash{"sha1": SHA1, "sha256": SHA256} {
		for version := 2; version <= 4; version++ {
			index, want := realIndex(t, format, version)
			if got, err := parse(index, hash); err != nil || got != want {
				t.Errorf("%s, version %d: %v\ngot  %q\nwant %q", format, version, err, got, want)
			}
			if _, err := parse(index[:len(index)/2], hash); err == nil {
				t.Errorf("%s, version %d: half an index was accepted", format, version)
			}
		}
	}
}

func TestIndexWithTwoReadingsIsRefused(t *testing.T) {
	index, _ := realIndex(t, "sha1", 2)
	for what, at := range map[string]int{
		"a name's length":        12 + StatSize + 20 + 1,
		"a thread's first entry": bytes.Index(index, []byte("IEOT")) + 15,
		"a thread's count":       bytes.Index(index, []byte("IEOT")) + 19,
		"the end of the entries": bytes.Index(index, []byte("EOIE")) + 11,
	} {
		changed := slices.Clone(index)
		changed[at]++
		if _, err := parse(changed, SHA1); err != ErrIndex {
			t.Errorf("another value for %s gives %v", what, err)
		}
	}
}

func TestIndexBoundsTheNames(t *testing.T) {
	const entries = 100_000
	for length, want := range map[int]error{10: nil, maxName - 1: ErrLargeIndex, maxName + 1: ErrIndex} {
		// In version 4, an entry with no more than this repeats the name before it.
		start := append(binary.BigEndian.AppendUint16(make([]byte, 60), uint16(min(length, 0xfff))), 0)
		index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x04"), entries)
		index = slices.Concat(index, start, bytes.Repeat([]byte("a"), length), []byte{0}, bytes.Repeat(append(start, 0), entries-1), make([]byte, 20))
		if _, err := ParseIndex(index, SHA1, func(Entry) {}); err != want {
			t.Errorf("names of %d bytes: got %v, want %v", length, err, want)
		}
	}
}

func FuzzIndex(f *testing.F) {
	for version := 2; version <= 4; version++ {
		index, _ := realIndex(f, "sha1", version)
		f.Add(index)
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		room := 2 * len(index)
		_, _ = WalkIndex(index, SHA1, func(string) ([]byte, error) { return index, nil }, func(e Entry) {
			if room -= 62; room < 0 || len(e.Name) > maxName || strings.Contains(e.Name, "\x00") {
				t.Fatalf("an entry that cannot be in the index: %q", e.Name)
			}
		})
	})
}

// Version 4 lets a small file spell out one long name many times.
func TestIndexLimitCountsWholeEntries(t *testing.T) {
	const nameSize, fixedSize = 4000, StatSize + 20 + 2
	const fit = MaxIndex / (fixedSize + nameSize)
	fixed := binary.BigEndian.AppendUint16(make([]byte, fixedSize-2), nameSize)
	for count, want := range map[int]error{fit: nil, fit + 1: ErrLargeIndex} {
		index := slices.Concat(
			binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x04"), uint32(count)),
			fixed, []byte("\x00"+strings.Repeat("a", nameSize)+"\x00"),
			bytes.Repeat(slices.Concat(fixed, []byte{0, 0}), count-1),
			make([]byte, SHA1.size()),
		)
		if _, err := ParseIndex(index, SHA1, func(Entry) {}); err != want {
			t.Errorf("%d entries: got %v, want %v", count, err, want)
		}
	}
}
