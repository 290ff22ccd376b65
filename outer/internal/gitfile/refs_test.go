package gitfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/gitfile/gittest"
)

// indexed.ref is from git 2.56, with blocks of 256 bytes: one commit, its tag v1, main, and 60 more branches.
const tableCommit, tableTag = "51699669802b9d5fc664f080f2662f92c3a4aa7f", "f69bcc916713f2bbb5c065a23cf9471b5ac46f06"

func TestTableAgreesWithGit(t *testing.T) {
	table, err := ParseTable(readOne(t, "testdata/indexed.ref"), SHA1)
	if err != nil {
		t.Fatal(err)
	}
	refs := table.Refs
	if len(refs) != 63 || len(table.Logs) != 62 || refs["HEAD"].Target != "refs/heads/main" ||
		refs["refs/heads/branch60"].Object.String() != tableCommit || refs["refs/tags/v1"].Object.String() != tableTag {
		t.Errorf("it has %d log entries, and the refs %v", len(table.Logs), refs)
	}
}

func resum(table []byte) []byte {
	const footer = 68
	if end := len(table) - 4; len(table) >= footer {
		binary.BigEndian.PutUint32(table[end:], crc32.ChecksumIEEE(table[len(table)-footer:end]))
	}
	return table
}

func TestTableWithTwoReadingsIsRefused(t *testing.T) {
	table := readOne(t, "testdata/indexed.ref")
	end := number(table[25:28])
	for what, at := range map[string]int{
		"a restart within a record": end - 3,
		"a record in the padding":   255,
		"an index within a block":   len(table) - 68 + 31,
		"keys out of order":         bytes.Index(table[256:], []byte("refs/heads")) + 256,
	} {
		changed := slices.Clone(table)
		changed[at]++
		if _, err := ParseTable(resum(changed), SHA1); err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(readOne(f, "testdata/indexed.ref"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if table, err := ParseTable(resum(slices.Clone(file)), SHA1); err == nil && len(table.Refs) > len(file) {
			t.Fatalf("%d bytes hold %d refs", len(file), len(table.Refs))
		}
	})
}

func TestRefNamesAgreeWithGit(t *testing.T) {
	for _, name := range strings.Fields(`a/b a/b.c a/.b a/b. a/b.lock a.lock/b a//b a/b/ /a/b a/b..c a/@{b a/@ a/b~ a/b^ a/b: a/b? a/b* a/b[ a/b\ a/é a/-b`) {
		want := gittest.Shell(t, t.TempDir(), "git check-ref-format '"+name+"' && echo yes || :") != ""
		if IsRefName(name) != want {
			t.Errorf("%s: git says %v", name, want)
		}
	}
}

func FuzzRefs(f *testing.F) {
	f.Add("# pack-refs with: peeled sorted \n" + tableTag + " refs/tags/v1\n^" + tableCommit + "\n")
	f.Add(tableCommit + " " + tableTag + " A <a> 1 +0000\tx\n")
	f.Fuzz(func(t *testing.T, text string) {
		refs, _ := ParsePackedRefs([]byte(text), SHA1)
		if ref, _ := ParseRef("HEAD", []byte(text), SHA1); ref.Object != "" {
			refs = append(refs, ref)
		}
		for _, ref := range append(refs, ParseReflog("HEAD", []byte(text), SHA1)...) {
			if len(ref.Object) != 20 || !strings.Contains(text, ref.Object.String()) {
				t.Fatalf("%v is not in the file", ref)
			}
		}
	})
}
