//go:build linux

// Package stayup_test covers sandboxes that stay up, in the CLI and in package outer.
package stayup_test

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestMain(m *testing.M) { rig.Main(m) }

// box is a World with a sandbox named box.
type box struct{ *rig.World }

func started(t *testing.T, flags ...string) box {
	t.Helper()
	b := box{rig.New(t)}
	b.start(flags...)
	return b
}

func (b box) start(flags ...string) {
	b.T.Helper()
	b.T.Cleanup(func() { b.Run("stop", "box") })
	b.Run(slices.Concat([]string{"start"}, flags, []string{"box"})...).OK().Prints("").Quiet()
}

func (b box) exec(script string, flags ...string) rig.Result {
	b.T.Helper()
	return b.Run(slices.Concat([]string{"exec"}, flags, []string{"box", "-c", script})...)
}

func (b box) background(script string) *rig.Running {
	b.T.Helper()
	return b.Start(b.Cmd("exec", "box", "-c", script))
}

// refuses checks that the next command is refused with code, and does not run.
func (b box) refuses(code outer.Code, parts ...string) {
	b.T.Helper()
	result, report := b.Report("exec", "box", "--", "echo", "ran")
	if result.Refused(parts...); report.Error.Code != code {
		b.T.Fatalf("want %s, not %s:\n%v", code, report.Error.Code, result)
	}
}

// listing returns the zero Listing if there is none.
func (b box) listing() outer.Listing {
	b.T.Helper()
	var all []outer.Listing
	rig.Must(b.T, json.Unmarshal([]byte(b.Run("list", "--json").OK().Stdout), &all))
	return append(all, outer.Listing{})[0]
}

// named returns the processes below pid that have that name.
func named(pid int, name string) []int {
	return slices.DeleteFunc(rig.Descendants(pid), func(pid int) bool {
		comm, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
		return strings.TrimSpace(string(comm)) != name
	})
}

func alive(pid int) bool { state := rig.ProcessState(pid); return state != "" && state != "Z" }

func descriptors(pid int) int {
	entries, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/fd")
	return len(entries)
}
