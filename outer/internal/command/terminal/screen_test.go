//go:build linux

package terminal

import "testing"

func TestScreenResetsWhatIsLeftSet(t *testing.T) {
	for output, want := range map[string]string{
		"plain \x1b[1;31mred\x1b[2J":     "",
		"\x1b[?1049h\x1b[?1049l":         "",
		"\x1b[?1049\x1b[?25l":            "\x1b[?25h\x1b[m",
		"\x1b[?1h\x1b=":                  "\x1b[?1l\x1b>\x1b[m",
		"\x1b[>1u\x1b[>3u\x1b[<u":        "\x1b[<1u\x1b[m",
		"\x1b[>4;2m\x1b[?1003;47h\x1b[?": "\x1b[?47l\x1b[?1003l\x1b[>4m\x1b[m",
	} {
		for split := range len(output) {
			var s screen
			s.observe([]byte(output[:split]))
			s.observe([]byte(output[split:]))
			if got := s.reset(); got != want {
				t.Errorf("%q, split at %d: got %q, want %q", output, split, got, want)
			}
		}
	}
}
