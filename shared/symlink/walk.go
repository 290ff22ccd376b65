// Package symlink resolves a path one component at a time, for callers that
// must see each step and cannot let the kernel follow links for them.
//
// It makes no system call. How safe a walk is against renames depends on the
// caller's [Readlink].
package symlink

import (
	"path"
	"slices"
	"strings"
	"syscall"
)

// maxLinks is the kernel's own limit on the symlinks in one path.
const maxLinks = 40

// Readlink looks at name in dir, and returns its text if it is a symlink, or
// else "". dir is canonical, and is the root or a path that an earlier call
// looked at. name may be "." or "..". An error ends the walk.
type Readlink func(dir, name string) (target string, err error)

// Result says how far a walk got.
type Result struct {
	Reached    string   // canonical; only its last component may be a symlink
	Rest       []string // the components that an error left unresolved
	RestInLink bool     // the first of those came from a symlink's text
	Links      []string // the canonical paths of the symlinks that were followed
}

// Path is where the walk led, or would have led.
func (r Result) Path() string { return path.Join(r.Reached, path.Join(r.Rest...)) }

// Walk resolves unsafePath from the root. A symlink in the last place is
// followed only with followLast, or if the path ends in a slash. After too many
// links the error is ELOOP, and Reached is the first that was not followed.
func Walk(unsafePath string, followLast bool, readlink Readlink) (Result, error) {
	r := Result{Reached: "/", Rest: components(unsafePath)}
	own := len(r.Rest) // how many at the end of Rest are unsafePath's own
	for len(r.Rest) > 0 {
		dir, name := r.Reached, r.Rest[0]
		target, err := readlink(dir, name)
		if err != nil {
			r.RestInLink = len(r.Rest) > own
			return r, err
		}
		// dir has no symlink in it, so ".." can be resolved by its text.
		r.Reached, r.Rest = path.Join(dir, name), r.Rest[1:]
		own = min(own, len(r.Rest))
		if target == "" || len(r.Rest) == 0 && !followLast {
			continue
		}
		if len(r.Links) == maxLinks {
			return r, syscall.ELOOP
		}
		r.Links = append(r.Links, r.Reached)
		r.Reached, r.Rest = dir, append(components(target), r.Rest...)
		if path.IsAbs(target) {
			r.Reached = "/"
		}
	}
	return r, nil
}

// components splits a path. A slash at its end becomes ".", which only a folder has.
func components(name string) []string {
	if strings.HasSuffix(name, "/") {
		name += "."
	}
	return slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" })
}
