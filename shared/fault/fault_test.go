package fault

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestPrint(t *testing.T) {
	var out strings.Builder
	err := fmt.Errorf("wrapped: %w", New(PathEscapes, "at %s", "é \x1b[2J\n\xff\u202e").WithHint("move it"))
	const want = `airlock: at é \x1b[2J\n\xff\u202e` + "\nairlock: hint: move it\n"
	if status := Print(&out, err); status != 65 || out.String() != want || !errors.Is(err, PathEscapes) || errors.Is(err, PathMissing) {
		t.Errorf("got %d and %q", status, &out)
	}
}

func TestAnyErrorGetsACodeAndAHint(t *testing.T) {
	if e := From(errors.New("plain")); e.Code != SetupFailed || e.Message != "plain" || e.Hint == "" {
		t.Errorf("got %+v", e)
	}
}
