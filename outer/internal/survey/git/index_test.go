//go:build linux

package git

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// realIndex has git write an index, and returns it with git's own listing.
func realIndex(t testing.TB, format string, version int) (index []byte, listing string) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip("git is missing")
	}
	cmd := exec.Command("sh", "-ec", `git init -q --object-format=$0
		mkdir -p d/e; for name in a ab abc abcd abcde abcdef abcdefg abcdefgh d/e/f d/e/g "$(printf 'caf\351\nx')"; do echo "$name" >"$name"; done
		chmod +x ab; ln -s a link; git add .
		object=$(git hash-object a)
		git update-index --add --cacheinfo 160000,$object,nested --cacheinfo 100644,$object,long/$(printf '%04090d' 0)
		test $1 = 2 || git update-index --skip-worktree abc
		git update-index --index-version $1
		git ls-files -sz`, format, fmt.Sprint(version))
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if err == nil {
		index, err = os.ReadFile(cmd.Dir + "/.git/index")
	}
	if err != nil || int(index[7]) != version {
		t.Fatalf("git wrote no index of version %d: %v", version, err)
	}
	return index, string(out)
}

func TestReadIndexAgreesWithGit(t *testing.T) {
	for format, hashSize := range map[string]int{"sha1": 20, "sha256": 32} {
		for version := 2; version <= 4; version++ {
			index, want := realIndex(t, format, version)
			var got strings.Builder
			err := readIndex(bytes.NewReader(index), hashSize, func(e indexEntry) {
				fmt.Fprintf(&got, "%06o %x 0\t%s\x00", e.mode, e.object, e.name)
			})
			if err != nil || got.String() != want {
				t.Errorf("%s, version %d: %v\ngot  %q\nwant %q", format, version, err, got.String(), want)
			}
			if readIndex(bytes.NewReader(index[:len(index)/2]), hashSize, func(indexEntry) {}) == nil {
				t.Errorf("%s, version %d: half an index was accepted", format, version)
			}
		}
	}
}

func TestReadIndexBoundsTheNames(t *testing.T) {
	// In version 4, an entry of zeros repeats the name before it.
	const entries = 100_000
	for length, want := range map[int]error{10: nil, maxName - 1: errLarge, maxName + 1: errIndex} {
		index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x04"), entries)
		index = slices.Concat(index, make([]byte, 63), bytes.Repeat([]byte("a"), length), make([]byte, 1+64*(entries-1)+20))
		if err := readIndex(bytes.NewReader(index), 20, func(indexEntry) {}); err != want {
			t.Errorf("names of %d bytes: got %v, want %v", length, err, want)
		}
	}
}

func FuzzReadIndex(f *testing.F) {
	for version := 2; version <= 4; version++ {
		index, _ := realIndex(f, "sha1", version)
		f.Add(index)
	}
	f.Fuzz(func(t *testing.T, index []byte) {
		room := len(index)
		_ = readIndex(bytes.NewReader(index), 20, func(e indexEntry) {
			if room -= 62; room < 0 || len(e.name) > maxName || strings.Contains(e.name, "\x00") {
				t.Fatalf("an entry that cannot be in the index: %q", e.name)
			}
		})
	})
}
