//go:build linux

package gate

import (
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
)

// A submodule's folder is held in place by mounts, so the kernel refuses to remove or move it,
// and the gate is never asked. All it sees is that git gives up its lock on the index.
// Git's arguments then tell why. A command can forge them, so they explain and never decide.

// explainAbandoned makes a denial if the process that removes a lock is a `git rm` or `git mv` of a submodule.
func (s *share) explainAbandoned(name string, pid uint32) {
	if s.IsWorktree || path.Base(name) != "index.lock" {
		return
	}
	operands := leavingPaths(argumentsOf(pid))
	if len(operands) == 0 {
		return
	}
	_ = s.gate.change(func() error { // After Close nobody is left to tell.
		v, done := s.view()
		defer done()
		submodules, _ := v.Submodules(path.Dir(name)) // An index that cannot be read explains nothing.
		for _, top := range s.Host.Tops(path.Join(s.Path, path.Dir(name))) {
			for _, submodule := range submodules {
				if slices.ContainsFunc(operands, func(operand string) bool { return mayName(operand, top, submodule) }) {
					s.gate.hooks.Denied(Denial{Path: path.Join(top, submodule), Why: "a submodule's folder stays where it is; `git rm --cached` takes it out of the index", Folder: s.Path})
				}
			}
		}
		return nil
	})
}

func argumentsOf(pid uint32) []string {
	const limit = 4096
	file, err := os.Open("/proc/" + strconv.FormatUint(uint64(pid), 10) + "/cmdline")
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, limit)) // A part is still of use.
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}

// leavingPaths returns what a command line of git's removes or moves in the working tree.
func leavingPaths(argv []string) (operands []string) {
	verb := 1
	for verb < len(argv) && (strings.HasPrefix(argv[verb], "-") || slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace"}, argv[verb-1])) {
		verb++
	}
	if verb >= len(argv) || argv[verb] != "rm" && argv[verb] != "mv" {
		return nil
	}
	for _, word := range argv[verb+1:] {
		isShort := strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--")
		if word == "--cached" || word == "--dry-run" || isShort && strings.Contains(word, "n") {
			return nil
		} else if !strings.HasPrefix(word, "-") {
			operands = append(operands, word)
		}
	}
	if argv[verb] == "mv" && len(operands) > 0 {
		return operands[:len(operands)-1]
	}
	return operands
}

// mayName reports whether an operand is a submodule or a folder above it, from whichever folder git was started in.
func mayName(operand, top, submodule string) bool {
	if path.IsAbs(operand) {
		return plan.Within(path.Join(top, submodule), path.Clean(operand))
	}
	return strings.Contains("/"+submodule+"/", strings.TrimSuffix(path.Clean("/"+operand), "/")+"/")
}
