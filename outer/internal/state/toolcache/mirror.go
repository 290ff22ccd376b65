//go:build linux

package toolcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// These bound the work that a sandbox can cause by filling a cache.
const (
	maxEntries = 1_000_000
	maxDepth   = 24
	maxCopy    = 64 << 20
)

// mirror is one walk over a host cache and its copy in the private cache.
type mirror struct {
	source
	ctx      context.Context
	progress *Progress
	top      *os.Root // the whole private cache
	hidden   []string
	err      error // the first failure; the walk goes on without that entry

	entries      int // listed so far, on either side
	wheelEntries int // those of them in wheels
	missed       int // entries that could not be mirrored, for whatever reason
	pruned       int // links removed
}

func (c Cache) mirrorSource(ctx context.Context, progress *Progress, private *os.Root, s source) (err error) {
	if canonical, err := filepath.EvalSymlinks(s.host); err == nil {
		s.host = canonical
	}
	m := mirror{source: s, ctx: ctx, progress: progress, top: private, hidden: c.hiddenAround(s.host)}

	root := folder{name: "."}
	if root.host, err = os.OpenRoot(s.host + "/."); err == nil {
		defer root.host.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := private.MkdirAll(s.private, 0o700); err != nil {
		return err
	}
	if root.private, err = openFolder(private, s.private); err != nil {
		return err
	}
	defer root.private.Close()
	m.recordError(m.walk(root, false))
	return m.err
}

// recordError keeps the first error, but for those that a concurrent tool or run can cause.
func (m *mirror) recordError(err error) {
	if err == nil {
		return
	}
	m.missed++
	if fault.IsDiskFull(err) {
		m.err = err
	} else if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
		m.err = cmp.Or(m.err, err)
	}
}

// stopped returns why the walk must not go on, or nil.
func (m *mirror) stopped() error {
	if fault.IsDiskFull(m.err) {
		return m.err
	}
	return m.ctx.Err()
}

// walk adds what the host has gained, and drops the links to what it has lost.
func (m *mirror) walk(f folder, isNew bool) error {
	onHost, err := m.list(f.host)
	if err != nil {
		return err
	}
	var inPrivate map[string]fs.FileInfo
	if !isNew {
		if inPrivate, err = m.list(f.private); err != nil {
			return err
		}
	}
	for _, info := range newestFirst(onHost) {
		if err := m.stopped(); err != nil {
			return err
		}
		m.progress.entries.Add(1)
		if name := info.Name(); !m.isHidden(path.Join(f.name, name)) {
			m.recordError(m.add(f, info, inPrivate[name]))
			delete(inPrivate, name)
		}
	}
	for _, info := range inPrivate {
		if err := m.stopped(); err != nil {
			return err
		}
		m.recordError(m.prune(f, info))
	}
	return nil
}

func (m *mirror) isHidden(name string) bool {
	return slices.ContainsFunc(m.hidden, func(hidden string) bool { return plan.Within(m.host+"/"+name, hidden) })
}

// add mirrors one entry. What the sandbox has under that name, if anything,
// stays, unless it is a copy that is older than the host's file.
func (m *mirror) add(f folder, onHost, inPrivate fs.FileInfo) error {
	name := path.Join(f.name, onHost.Name())
	switch how := m.actionFor(name, onHost.IsDir()); {
	case how == descend && onHost.IsDir() && (inPrivate == nil || inPrivate.IsDir()):
		return m.enter(f, onHost, inPrivate)
	case how == link && inPrivate == nil:
		return f.private.Symlink(m.host+"/"+name, onHost.Name())
	case how == copyFile && onHost.Mode().IsRegular() && (inPrivate == nil || onHost.ModTime().After(inPrivate.ModTime())):
		return m.copy(f, onHost.Name())
	case how == wheel && onHost.IsDir() && inPrivate == nil:
		return m.addWheel(f, onHost)
	case how == alternate:
		return m.addAlternate(name)
	}
	return nil
}

// prune removes links that have lost their target: a tool would try to write through them.
func (m *mirror) prune(f folder, inPrivate fs.FileInfo) error {
	name := path.Join(f.name, inPrivate.Name())
	switch how := m.actionFor(name, inPrivate.IsDir()); {
	case how == descend && inPrivate.IsDir():
		return m.enter(f, nil, inPrivate)
	case how == wheel && inPrivate.IsDir():
		return m.pruneWheel(f, inPrivate)
	case how == link && inPrivate.Mode()&fs.ModeSymlink != 0:
		if target, err := f.private.Readlink(inPrivate.Name()); err == nil && target == m.host+"/"+name {
			m.pruned++
			return f.private.Remove(inPrivate.Name())
		}
	}
	return nil
}

// enter walks a subfolder that the host has, that the private cache has, or both.
func (m *mirror) enter(parent folder, onHost, inPrivate fs.FileInfo) (err error) {
	name := cmp.Or(onHost, inPrivate).Name()
	f := folder{name: path.Join(parent.name, name), depth: parent.depth + 1}
	if f.depth > maxDepth {
		return fmt.Errorf("%s is more than %d folders deep", f.name, maxDepth)
	}
	if onHost != nil {
		if f.host, err = openListed(parent.host, onHost); err != nil {
			return err
		}
		defer f.host.Close()
	}
	if inPrivate == nil {
		m.recordError(parent.private.Mkdir(name, 0o700))
	}
	if f.private, err = openFolder(parent.private, name); err != nil {
		return err
	}
	defer f.private.Close()
	return m.walk(f, inPrivate == nil)
}

func (m *mirror) copy(f folder, name string) error {
	file, err := f.host.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxCopy {
		return err
	}
	return replaceFile(m.top, io.LimitReader(file, info.Size()), path.Join(m.private, f.name, name))
}

// addAlternate uses git's alternates and not symlinks, which libgit2 leaves out when it clones.
func (m *mirror) addAlternate(name string) error {
	objects := path.Join(m.private, name)
	return cmp.Or(
		m.top.MkdirAll(objects+"/info", 0o700),
		m.top.MkdirAll(objects+"/pack", 0o700),
		replaceFile(m.top, strings.NewReader(m.host+"/"+name+"\n"), objects+"/info/alternates"),
	)
}
