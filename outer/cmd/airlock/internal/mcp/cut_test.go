//go:build linux

package mcp

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEndsCutOnlyBetweenCharacters(t *testing.T) {
	for _, size := range []int{0, endSize - 1, 2*endSize - 2, 2*endSize + 1, 9 * endSize} {
		whole := "<" + strings.Repeat("€", size/3) + ">"
		var e ends
		for piece := range slices.Chunk([]byte(whole), 5000) {
			_, _ = e.Write(piece)
		}
		head, rest, cut := strings.Cut(e.String(), "\n")
		note, tail, _ := strings.Cut(rest, "\n")
		count := fmt.Sprintf(" %d of %d bytes", len(whole)-len(head)-len(tail), len(whole))
		if cut != (len(whole) > 2*endSize) || !strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) ||
			cut && !strings.Contains(note, count) || !cut && head != whole {
			t.Errorf("%d bytes became %d, %q and %d", len(whole), len(head), note, len(tail))
		}
	}
}
