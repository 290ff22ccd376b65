//go:build linux

package bwrap

import (
	"path"
	"slices"
	"strconv"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/handoff"
)

// Translate rewrites binds by descriptor for a bubblewrap that lacks them.
// Such a one resolves /proc/self/fd/N to a name and mounts that, so the inner
// stage is told to verify each. A line without them is returned as it is.
func Translate(args []string) ([]string, error) {
	var out, verify []string
	used := map[int]bool{}
	rest := args
	for len(rest) > 0 && rest[0] != "--" {
		option := next(&rest)
		byName, byDescriptor := map[string]string{"--bind-fd": "--bind", "--ro-bind-fd": "--ro-bind"}[option[0]]
		if !byDescriptor {
			out = append(out, option...)
			continue
		}
		if len(option) < 3 {
			return nil, handoff.InvalidMount("%s needs a descriptor and a destination", option[0])
		}
		fd, err := handoff.ParseFD(option[1], used)
		if err != nil {
			return nil, err
		}
		if !path.IsAbs(option[2]) {
			return nil, handoff.InvalidMount("the destination %q is not absolute", option[2])
		}
		out = append(out, byName, hostfs.OfFD(fd), option[2])
		verify = append(verify, handoff.VerifyMount, strconv.Itoa(fd)+":"+option[2])
	}

	switch {
	case len(verify) == 0:
		return args, nil
	case len(rest) == 0:
		return nil, handoff.InvalidMount("there is no -- before the inner command")
	case len(rest) == 1:
		return nil, handoff.InvalidMount("there is no inner command after --")
	}
	innerFlags := rest[2:]
	if end := slices.Index(innerFlags, "--"); end >= 0 {
		innerFlags = innerFlags[:end]
	}
	if !slices.Contains(innerFlags, handoff.ApplyThenExec) {
		return nil, handoff.InvalidMount("the inner command lacks %s, so nothing would verify the mounts", handoff.ApplyThenExec)
	}
	return slices.Concat(out, rest[:2], verify, rest[2:]), nil
}

// WritableSources returns the host paths that a hand-written line binds writable.
func WritableSources(args []string) (sources []string) {
	for len(args) > 0 && args[0] != "--" {
		switch option := next(&args); {
		case len(option) < 2:
		case option[0] == "--bind-fd":
			sources = append(sources, "/proc/self/fd/"+option[1])
		case slices.Contains([]string{"--bind", "--bind-try", "--dev-bind", "--dev-bind-try", "--overlay"}, option[0]):
			sources = append(sources, option[1])
		}
	}
	return sources
}

// next takes one option with its values, which may themselves look like options.
func next(args *[]string) []string {
	n := min(1+valuesOf((*args)[0]), len(*args))
	option := (*args)[:n]
	*args = (*args)[n:]
	return option
}

func valuesOf(option string) int {
	switch option {
	case "--overlay":
		return 3
	case "--bind", "--bind-try", "--dev-bind", "--dev-bind-try", "--ro-bind", "--ro-bind-try", "--bind-fd", "--ro-bind-fd",
		"--setenv", "--file", "--bind-data", "--ro-bind-data", "--symlink", "--chmod":
		return 2
	case "--args", "--argv0", "--userns", "--userns2", "--pidns", "--uid", "--gid", "--hostname", "--chdir", "--unsetenv",
		"--lock-file", "--sync-fd", "--remount-ro", "--overlay-src", "--tmp-overlay", "--ro-overlay", "--exec-label",
		"--file-label", "--proc", "--dev", "--tmpfs", "--mqueue", "--dir", "--seccomp", "--add-seccomp-fd", "--block-fd",
		"--userns-block-fd", "--info-fd", "--json-status-fd", "--cap-add", "--cap-drop", "--perms", "--size":
		return 1
	default:
		return 0
	}
}
