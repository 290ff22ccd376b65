//go:build linux

package agent

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/shared/fault"
)

// View is the host as the agent's sandbox sees it.
type View interface {
	// Read returns a file as a command would get it, and so without its tokens.
	Read(name string) ([]byte, error)
}

// Fill brings the folder up to date with the host. What fails is a warning, since the agent then only has less.
func (f *Folder) Fill(view View) {
	f.change(func(r *record) {
		f.link(r)
		f.copySettings(r, view)
		if !f.narrowed.history {
			f.copyHistory(r)
		}
		for _, l := range f.logins {
			l.copySettings(r, view)
			l.sync(r, starting)
		}
	})
}

// link puts in a symlink for what the agent only reads. It leads to the host's
// file as the sandbox shows that, and so grants nothing.
func (f *Folder) link(r *record) {
	var wanted []string
	for _, pattern := range f.preset.Link {
		wanted = append(wanted, slices.DeleteFunc(f.matches(pattern), func(name string) bool {
			return strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(path.Base(pattern), ".") // As in a shell.
		})...)
	}
	for _, name := range r.Links {
		if target, err := f.files.Readlink(name); err == nil && (target != path.Join(f.OnHost, name) || !slices.Contains(wanted, name)) {
			f.warn(f.files.Remove(name), "%s still has %s", f.preset.Name, name)
		}
	}
	for _, name := range wanted {
		err := f.files.MkdirAll(path.Dir(name), 0o700)
		if err == nil {
			err = f.files.Symlink(path.Join(f.OnHost, name), name)
		}
		if !errors.Is(err, fs.ErrExist) { // It is the link, or the agent's own by that name.
			f.warn(err, "%s lacks %s", f.preset.Name, name)
		}
	}
	r.Links = wanted
}

// copySettings gives the agent its own copy of each file that it writes too.
func (f *Folder) copySettings(r *record, view View) {
	var names []string
	for _, pattern := range f.preset.Copy {
		names = append(names, f.matches(pattern)...)
	}
	for name := range r.Copies {
		isLogin := slices.ContainsFunc(f.preset.Logins, func(l Login) bool { return l.File == name })
		if !slices.Contains(names, name) && !isLogin {
			f.update(r, name, nil)
		}
	}
	for _, name := range names {
		text, err := view.Read(path.Join(f.OnHost, name))
		if errors.Is(err, fault.PathForbidden) || errors.Is(err, fault.PathMissing) {
			text, err = nil, nil // The policy does not show it.
		}
		if f.warn(err, "%s may lack your latest %s", f.preset.Name, name); err == nil {
			f.update(r, name, text)
		}
	}
}

// update passes on what the host has changed in a file, which is nil if it has none.
// In JSON the agent's own changes stay; any other file is replaced.
func (f *Folder) update(r *record, name string, text []byte) {
	old, had := r.Copies[name]
	own, err := f.read(name)
	if had && bytes.Equal(old, text) && err == nil || !had && text == nil {
		return
	}
	if merged := mergeChanges(own, old, text); merged != nil {
		err = f.write(name, bytes.NewReader(merged))
	} else if err = f.files.Remove(name); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if f.warn(err, "%s lacks your latest %s", f.preset.Name, name); err != nil {
		return
	}
	if r.Copies[name] = text; text == nil {
		delete(r.Copies, name)
	}
}

func mergeChanges(own, old, next []byte) []byte {
	merged, err := parseObject(own)
	if err != nil || bytes.Equal(own, old) {
		return next
	}
	to, err := parseObject(next)
	if err != nil && next != nil {
		return next
	}
	from, _ := parseObject(old) // At first there is none.
	applyChanges(merged, from, to)
	return format(merged)
}
