package outer

import (
	"strings"
	"testing"
)

func TestDoctorSaysWhenInputCanBeTruncated(t *testing.T) {
	for abi, want := range map[int]bool{0: true, 2: true, 3: false, 9: false} {
		text := strings.Join(landlockWarnings(abi), "\n")
		if got := strings.Contains(text, "truncate") && strings.Contains(text, "standard input"); got != want {
			t.Errorf("ABI %d: %q", abi, text)
		}
	}
}
