//go:build linux

package sandbox

import (
	"errors"
	"testing"

	"github.com/airlock/airlock/shared/fault"
)

func TestAFailedGrantNamesWhatItShowed(t *testing.T) {
	cause := fault.New(fault.PathReplaced, "it failed").WithHint("try again")
	got := withVisible(cause, []string{"/b", "/a", "/b"})
	want := fault.Error{Code: cause.Code, Message: "it failed; for a moment, commands could reach /a, /b", Hint: cause.Hint}
	if *fault.From(got) != want || cause.Message != "it failed" || !errors.Is(withVisible(cause, nil), cause) {
		t.Errorf("%+v became %+v", cause, got)
	}
}
