//go:build linux

package bwrap

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

const innerCommand = " -- inner --apply-seccomp-then-exec -- cmd"

func TestTranslate(t *testing.T) {
	for line, want := range map[string]string{
		"--ro-bind-fd 3 /a --bind-fd 04 /b:c" + innerCommand + " --ro-bind-fd 5 /d": "--ro-bind /proc/self/fd/3 /a --bind /proc/self/fd/4 /b:c -- inner " +
			"--verify-fd-mount 3:/a --verify-fd-mount 4:/b:c --apply-seccomp-then-exec -- cmd --ro-bind-fd 5 /d",
		"--setenv --ro-bind-fd -- --chdir -- --bind-fd 3 /a" + innerCommand: "--setenv --ro-bind-fd -- --chdir -- --bind /proc/self/fd/3 /a -- inner " +
			"--verify-fd-mount 3:/a --apply-seccomp-then-exec -- cmd",
		"--ro-bind / / true": "--ro-bind / / true",
	} {
		if got, err := Translate(strings.Fields(line)); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s\ngave %q, %v", line, got, err)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add("--ro-bind-fd 3 /a --setenv -- --bind-fd --bind-fd 4 /b" + innerCommand)
	f.Add("--ro-bind-fd 3 /a -- inner -- --apply-seccomp-then-exec")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		out, err := Translate(slices.Clone(args))
		if err != nil {
			if !errors.Is(err, fault.FDMountInvalid) {
				t.Fatal(err)
			}
			return
		}
		// Each bind by descriptor has become one by name, and is verified.
		rest, binds := args, 0
		for len(rest) > 0 && rest[0] != "--" {
			if option := next(&rest)[0]; option == "--bind-fd" || option == "--ro-bind-fd" {
				binds++
			}
		}
		again, err := Translate(out)
		if err != nil || !slices.Equal(again, out) || len(out) != len(args)+2*binds {
			t.Fatalf("%q became %q, then %q, %v", args, out, again, err)
		}
		if binds > 0 && (out[len(args)-len(rest)+2] != handoff.VerifyMount || !slices.Equal(out[len(out)-len(rest)+2:], rest[2:])) {
			t.Fatalf("%q became %q", args, out)
		}
	})
}
