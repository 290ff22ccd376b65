package gitfile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/gitfile/gittest"
)

func readOne(t testing.TB, pattern string) []byte {
	t.Helper()
	names, _ := filepath.Glob(pattern)
	if len(names) == 0 {
		t.Fatalf("there is no %s", pattern)
	}
	data, err := os.ReadFile(names[0])
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const history = `for i in $(seq 12); do seq $((i * 200)) >file; git add file; git commit -qm $i; done; git tag -am tag v1; `

// realPack has git make a pack with chains of deltas, and returns git's own listing too.
func realPack(t testing.TB, format, options string) (pack, index []byte, listing string) {
	dir := t.TempDir()
	listing = gittest.Shell(t, dir, "git init -q --object-format="+format+"; "+history+
		"git pack-objects -q --all "+options+" p </dev/null >/dev/null; git cat-file --batch-all-objects --batch-check")
	return readOne(t, dir+"/p-*.pack"), readOne(t, dir+"/p-*.idx"), listing
}

func verify(pack, index []byte, hash Hash) (*Pack, error) {
	parsed, err := ParsePackIndex(index, hash)
	if err != nil {
		return nil, err
	}
	p := &Pack{PackIndex: parsed, Data: pack}
	return p, p.Verify(context.Background())
}

func TestPacksAgreeWithGit(t *testing.T) {
	for format, hash := range map[string]Hash{"sha1": SHA1, "sha256": SHA256} {
		for _, options := range []string{"", "--delta-base-offset", "--index-version=2,300"} {
			pack, index, want := realPack(t, format, options)
			p, err := verify(pack, index, hash)
			if err != nil {
				t.Fatalf("%s %s: %v", format, options, err)
			}
			got := ""
			for i := range p.Count {
				object, err := p.Object(i)
				if position, found := p.Find(object.ID(hash)); err != nil || !found || position != i {
					t.Fatalf("%s %s: object %d: %v", format, options, i, err)
				}
				got += fmt.Sprintln(p.ID(i), object.Type, len(object.Data))
			}
			if got != want {
				t.Errorf("%s %s:\n%s\nwant:\n%s", format, options, got, want)
			}
		}
	}
}

func TestAnIndexThatLiesIsRefused(t *testing.T) {
	pack, index, _ := realPack(t, "sha1", "--delta-base-offset")
	p, _ := verify(pack, index, SHA1)
	names := 8 + 256*4
	offsets := names + p.Count*(20+4)
	for what, change := range map[string]func(index []byte){
		"another name":      func(index []byte) { index[names+19]++ },
		"swapped offsets":   func(index []byte) { copy(index[offsets:], slices.Concat(index[offsets+4:][:4], index[offsets:][:4])) },
		"one offset twice":  func(index []byte) { copy(index[offsets:], index[offsets+4:][:4]) },
		"a wrong fan-out":   func(index []byte) { index[8+128*4+3]++ },
		"another pack's":    func(index []byte) { index[len(index)-21]++ },
		"an offset too far": func(index []byte) { index[offsets] = 0xff },
	} {
		changed := slices.Clone(index)
		change(changed)
		if _, err := verify(pack, changed, SHA1); err == nil {
			t.Errorf("%s was accepted", what)
		}
	}
}

func FuzzPack(f *testing.F) {
	for _, options := range []string{"", "--delta-base-offset"} {
		pack, index, _ := realPack(f, "sha1", options)
		f.Add(pack, index)
	}
	f.Fuzz(func(t *testing.T, pack, index []byte) {
		p, err := verify(pack, index, SHA1)
		for i := 0; p != nil && i < min(p.Count, 100); i++ {
			if object, unread := p.Object(i); err == nil && unread == nil && object.ID(SHA1) != p.ID(i) {
				t.Fatalf("%s was verified, and is %s", p.ID(i), object.ID(SHA1))
			}
		}
	})
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte("base"), []byte("\x04\x06\x90\x04\x02ab"))
	f.Fuzz(func(t *testing.T, base, delta []byte) {
		if out, _ := applyDelta(base, delta, 1000); len(out) > 1000 {
			t.Fatalf("it made %d bytes", len(out))
		}
	})
}

func TestLooseObjectsAgreeWithGit(t *testing.T) {
	dir := t.TempDir()
	ids := strings.Fields(gittest.Shell(t, dir, "git init -q; "+history+"git rev-parse HEAD HEAD~ HEAD^{tree} HEAD:file"))
	var objects []Object
	for _, text := range ids {
		id, _ := SHA1.ParseID(text)
		file := readOne(t, dir+"/.git/objects/"+text[:2]+"/"+text[2:])
		object, err := ParseLoose(file)
		if err != nil || VerifyLoose(t.Context(), file, SHA1, id) != nil || VerifyLoose(t.Context(), object.Loose(), SHA1, id) != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if VerifyLoose(t.Context(), append(file, 0), SHA1, id) == nil || VerifyLoose(t.Context(), file[:len(file)-1], SHA1, id) == nil || VerifyLoose(t.Context(), file, SHA1, id[1:]+"x") == nil {
			t.Errorf("%s: a damaged file was accepted", text)
		}
		objects = append(objects, object)
	}
	entries, err := objects[2].Entries(SHA1)
	if parents, ok := objects[0].Parents(SHA1); !ok || fmt.Sprint(parents) != "["+ids[1]+"]" || err != nil || len(entries) != 1 || entries[0].Object.String() != ids[3] {
		t.Errorf("the parents are %v, and the entries %v: %v", parents, entries, err)
	}
}

func FuzzLoose(f *testing.F) {
	f.Add(Object{Tree, []byte("100644 a\x00" + strings.Repeat("x", 20))}.Loose())
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, kind := range []Type{Tree, Commit} {
			_, _ = Object{kind, file}.Entries(SHA1)
			Object{kind, file}.Parents(SHA1)
		}
		if object, err := ParseLoose(file); err == nil && VerifyLoose(t.Context(), file, SHA1, object.ID(SHA1)) != nil {
			t.Fatal("it was read, and does not have its own hash")
		}
	})
}
