//go:build linux

package registry

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/trust"
)

// maxBelow is how many folders are hidden one by one before one above them all is. Each costs a mount.
const maxBelow = 32

// settings returns those of the tool's known files that exist, unless a sandbox could have written one.
func (a Asker) settings(t tool, program installed, env environ.List) (found []hostfs.Entry, _ error) {
	for file := range strings.FieldsSeq(t.files) {
		for _, name := range a.places(file, program, env) {
			entry, err := hostfs.Lookup(name)
			switch {
			case err != nil: // Nor can the tool read it.
			case !entry.IsRegular() && file[0] == '$': // As when a cache is kept in the workspace.
			case a.Trust.Reaches(trust.Writable, entry):
				return nil, fmt.Errorf("the sandbox can write its settings, %s", name)
			case !entry.Exists:
			case a.Trust.Reaches(trust.Granted|trust.Recorded, entry):
				return nil, fmt.Errorf("an earlier sandbox could have written its settings, %s", name)
			default:
				found = append(found, entry)
			}
		}
	}
	return found, nil
}

// places returns the absolute names for one of a tool's files.
func (a Asker) places(file string, program installed, env environ.List) (names []string) {
	switch first, rest, _ := strings.Cut(file, "/"); {
	case first == "":
		return []string{file}
	case first == "..":
		return []string{path.Join(path.Dir(program.name), file), path.Join(path.Dir(program.Path), file)}
	case first[0] != '$':
		return []string{path.Join("/", a.Trust.Caller.Home(), file)}
	default:
		for _, entry := range env {
			variable, value, _ := strings.Cut(entry, "=")
			if !strings.EqualFold(variable, first[1:]) || value == "" {
				continue
			} else if !path.IsAbs(value) {
				value = a.Trust.Caller.Dir + "/" + value
			}
			names = append(names, strings.TrimSuffix(value+"/"+rest, "/"))
		}
		return names
	}
}

// hidden lists the folders that this sandbox or an earlier one could write, since a tool
// may read settings from anywhere. It leaves out those without which the tool cannot run.
func (a Asker) hidden(program installed, search []string) (dirs []string, _ error) {
	recorded, err := a.Trust.RecordedRoots()
	if err != nil {
		return nil, err
	}
	home, err := hostfs.Lookup(path.Join("/", a.Trust.Caller.Home()))
	if err != nil {
		return nil, fmt.Errorf("cannot look at the home folder: %w", err)
	}
	needed := []string{"/tmp", "/etc", "/usr/bin", "/usr/lib", home.Path, program.name, program.Path}
	holds := func(names []string) func(string) bool {
		return func(dir string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return plan.Within(name, dir) })
		}
	}
	dirs = slices.DeleteFunc(slices.Concat(a.Trust.Roots(), recorded), holds(needed))

	listed, below := map[string]bool{}, map[string]int{}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	for _, dir := range dirs {
		listed[dir] = true
		for above := path.Dir(dir); !listed[above] && !holds(needed)(above) && !holds(search)(above); above = path.Dir(above) {
			if below[above]++; below[above] == maxBelow {
				dirs, listed[above] = append(dirs, above), true
				break
			}
		}
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		for dir != "/" {
			if dir = path.Dir(dir); listed[dir] {
				return true
			}
		}
		return false
	}), nil
}

// literal returns the value of --hide or --read that matches only that name.
func literal(name string) string {
	first := strings.IndexAny(name, "*?[{")
	if first < 0 {
		return name
	}
	start := strings.LastIndex(name[:first], "/") // The pattern starts there.
	return name[:start] + regexp.MustCompile(`[][*?{}\\]`).ReplaceAllString(name[start:], `\$0`)
}
