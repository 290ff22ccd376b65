//go:build linux

package gate

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/gitfile"
)

// The rules let no command add a step that runs something to a rebase, which the user may continue
// on the host. So that `rebase --exec` works inside, the host's list has such a step as a comment.

const onlyInside = "# only in the sandbox: "

// maxSteps bounds a list that gets such comments, in bytes. They could make it twelve times as long.
const maxSteps = 1 << 20

func (s *share) isStepList(name string) bool {
	dir, base := path.Split(name)
	return !s.IsWorktree && strings.TrimSuffix(base, ".new") == "git-rebase-todo" && path.Base(dir) == "rebase-merge"
}

// stepsForHost returns a new list with the commands' own exec steps as comments, or nil if it has none.
func (s *share) stepsForHost(v rules.View, name string, list []byte) (commented []byte) {
	if !s.isStepList(name) || len(list) > maxSteps {
		return nil
	}
	old, _ := v.Files.Read(strings.TrimSuffix(name, ".new")) // If it cannot be read, every step is new.
	users := map[string]bool{}
	for line := range bytes.Lines(old) {
		users[string(line)] = true
	}
	for line := range bytes.Lines(list) {
		// An editor may have written only a part of the last line so far.
		if words := strings.Fields(string(line)); len(words) > 0 && slices.Contains([]string{"x", "ex", "exe", "exec"}, words[0]) && !users[string(line)] {
			commented = append(commented, onlyInside...)
		}
		commented = append(commented, line...)
	}
	if len(commented) == len(list) {
		return nil
	}
	return commented
}

// stepsForSandbox undoes stepsForHost.
func stepsForSandbox(list []byte) (steps []byte) {
	for line := range bytes.Lines(list) {
		steps = append(steps, bytes.TrimPrefix(line, []byte(onlyInside))...)
	}
	return steps
}

// shownSteps returns what commands are to read in a file, if that is a list of steps.
func (s *share) shownSteps(name string, o *object) (steps []byte, isList bool) {
	if !s.isStepList(name) || o.Size > gitfile.MaxConfig { // The gate has written none that long.
		return nil, false
	}
	list, err := o.read()
	return stepsForSandbox(list), err == nil
}
