package secret

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"io"
	"testing"

	"pgregory.net/rapid"
)

func TestSearchFindsWhatAPlainOneDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Few letters make near misses. Each of these differs from the next by one, as a borrow between bytes would.
		anyByte := rapid.SampledFrom([]byte("\x00\x01ab\x7f\x80\xff"))
		letter := rapid.SampledFrom([]*rapid.Generator[byte]{anyByte, rapid.ByteRange('a', 'b')}).Draw(t, "letters")
		shortest := rapid.SampledFrom([]int{1, 2, 15, 16}).Draw(t, "shortest")
		pieces := []*rapid.Generator[[]byte]{rapid.SliceOfN(anyByte, 0, 40), rapid.SliceOfN(rapid.Just(byte('z')), 60, 140)}
		var all forms
		for _, real := range rapid.SliceOfN(rapid.SliceOfN(letter, shortest, 24), 0, 10).Draw(t, "forms") {
			all, pieces = append(all, form{real: real}), append(pieces, pieces[0], rapid.Just(real), rapid.Just(real[:len(real)-1]))
		}
		data := bytes.Join(rapid.SliceOf(rapid.OneOf(pieces...)).Draw(t, "data"), nil)
		for start := range data {
			wantAt, want := 0, (*form)(nil)
			for i, f := range all {
				if at := bytes.Index(data[start:], f.real); at >= 0 && (want == nil || at < wantAt || at == wantAt && len(f.real) > len(want.real)) {
					wantAt, want = at, &all[i]
				}
			}
			if at, found := all.first(data[start:]); at != wantAt || found != want {
				t.Fatalf("from %d: found %v at %d, want %v at %d", start, found, at, want, wantAt)
			}
		}
	})
}

// BenchmarkRedact has "repeats" for a search that starts over for the other forms after each match, and so is quadratic.
func BenchmarkRedact(b *testing.B) {
	all := formsOf(&secret{value: "ghp_" + rand.Text(), standIn: "stand-in"})
	binary := make([]byte, 1<<20)
	_, _ = rand.Read(binary)
	last := all[len(all)-1].real
	for name, body := range map[string][]byte{
		"binary": binary, "base64": base64.StdEncoding.AppendEncode(nil, binary), "repeats": bytes.Repeat(last, len(binary)/len(last)),
	} {
		b.Run(name, func(b *testing.B) {
			r := redactor{forms: all, out: io.Discard}
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				for rest := body; len(rest) > 0; {
					n, _ := r.Write(rest[:min(len(rest), bufferSize)])
					rest = rest[n:]
				}
			}
		})
	}
}
