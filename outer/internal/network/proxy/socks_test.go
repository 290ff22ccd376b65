package proxy

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

func TestSOCKSRefusals(t *testing.T) {
	w := newTestNetwork(t)
	proxy := w.proxy("a.invalid")
	for request, want := range map[string]socksReply{
		"\x05\x01\x00\x03\x07B.test.\x01\xbb":      socksForbidden,
		"\x05\x01\x00\x03\x09a.invalid\x01\xbb":    socksUnreachable,
		"\x05\x02\x00\x03\x09a.invalid\x01\xbb":    socksBadCommand,
		"\x05\x03\x00\x03\x09a.invalid\x01\xbb":    socksBadCommand,
		"\x05\x01\x00\x03\x09a\x00invalid\x01\x01": socksFailed,
		"\x05\x01\x00\x03\x09a.invalid\x00\x00":    socksFailed,
		"\x05\x01\x00\x03\x00\x01\xbb":             socksFailed,
		"\x04\x01\x00\x01":                         socksFailed,
		"\x05\x01\x00\x09":                         socksBadAddress,
	} {
		if got := w.client(proxy).say("\x05\x01\x00" + request).hear("\x05\x00").rest(); got != want.message() {
			t.Errorf("%q: got %q; want %v", request, got, want)
		}
	}
	w.client(proxy).say("\x05\x01\x02").hear("\x05\xff")
	expect(w, &w.lookups, "a.invalid")
	expect(w, &w.denials, Denial{"b.test:443", "b.test", "not in --allow-host", []string{"--allow-host", "b.test:443"}})
}

func FuzzSOCKS(f *testing.F) {
	f.Add("\x05\x01\x00\x05\x01\x00\x03\x06a.test\x01\xbbdata")
	f.Add("\x05\x02\x02\x00\x05\x01\x00\x01\xc0\x00\x02\x01\x00\x50")
	f.Add("\x05\x01\x00\x05\x01\x00\x04" + strings.Repeat("\x20", 18))
	f.Fuzz(func(t *testing.T, text string) {
		in := strings.NewReader(text)
		if _, err := readSOCKSGreeting(in); err != nil {
			return
		}
		target, err := readSOCKSRequest(in)
		if err != nil {
			return
		}
		if again, err := hostrule.ParseTarget(target.String(), 0); err != nil || again != target {
			t.Fatalf("%q is not normal: %q, %v", target, again, err)
		}
		// The port ends the request, and all after it belongs to the tunnel.
		if end := len(text) - in.Len(); uint16(text[end-2])<<8|uint16(text[end-1]) != target.Port {
			t.Fatalf("the request for %s was read up to byte %d", target, end)
		}
	})
}
