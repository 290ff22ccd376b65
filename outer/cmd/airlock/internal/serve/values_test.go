//go:build linux

package serve

import (
	"encoding/json"
	"testing"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
)

func TestTextIsExactOrRefused(t *testing.T) {
	const refused = "refused"
	for value, want := range map[string]text{
		`"\ud83d\ude00"`: "😀", `"\uFFFD\u0041"`: "\ufffdA", `"\\udcff"`: `\udcff`, `{"base64":"/w=="}`: "\xff", `{"base64":""}`: "",
		`"\udcff"`: refused, `"\ufffd\ud83d"`: refused, `{}`: refused, `{"base64":"!"}`: refused, `{"base64":"","x":1}`: refused, `1`: refused,
	} {
		var got text
		if json.Unmarshal([]byte(value), &got) != nil {
			got = refused
		}
		if got != want {
			t.Errorf("%s: want %q, not %q", value, want, got)
		}
	}
}

// FuzzParams checks that any bytes survive as text, and that no params get a bad value past the decoder.
func FuzzParams(f *testing.F) {
	f.Add("\xff\u2028\\ufffd")
	f.Add(`{"argv":["a",{"base64":"/w=="}],"timeout":"1s","terminal":{"rows":1},"policy":{"keep-fd":3}}`)
	f.Add(`{"id":1,"signal":"INT"}`)
	f.Fuzz(func(t *testing.T, in string) {
		var back text
		encoded, err := json.Marshal(text(in))
		if err != nil || json.Unmarshal(encoded, &back) != nil || back != text(in) {
			t.Fatalf("%q came back from %s as %q", in, encoded, back)
		}
		var run runParams
		if jsonrpc.Decode([]byte(in), &run) == nil {
			if p, err := run.policy(); run.Timeout < 0 || err == nil && len(p.KeepFDs) > 0 {
				t.Fatalf("accepted %+v", run)
			}
		}
		var sent signalParams
		if jsonrpc.Decode([]byte(in), &sent) == nil && (sent.Signal < 0 || sent.Signal > 64) {
			t.Fatalf("accepted %+v", sent)
		}
	})
}
