//go:build linux

package state

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// Mask is something to mount, read-only, over a hidden or redacted path.
// Its mode makes every use an error: it never looks empty or swallows a write.
type Mask struct {
	IsDir bool
	// MountPoints are the mount points that a folder must hold, for what is granted
	// inside it. Those that are folders end in a slash.
	MountPoints []string
	// Content makes a file readable, with this in it.
	Content *string
}

func (m Mask) mode() fs.FileMode {
	switch {
	case m.Content != nil:
		return 0o400
	case len(m.MountPoints) > 0:
		return 0o100 // It can be passed through, and not listed.
	default:
		return 0
	}
}

// MaskPath returns where m is kept. Equal masks are one file.
func (d Dir) MaskPath(m Mask) string {
	switch {
	case m.Content != nil:
		return d.Masks() + "/redacted-" + Digest(*m.Content)
	case len(m.MountPoints) > 0:
		return d.Masks() + "/passage-" + Digest(strings.Join(m.MountPoints, "\x00"))
	case m.IsDir:
		return d.Masks() + "/folder"
	default:
		return d.Masks() + "/file"
	}
}

// MakeMask makes sure that m exists, whole, at its MaskPath.
func (d Dir) MakeMask(m Mask) error {
	final := d.MaskPath(m)
	intact := func() bool {
		entry, err := hostfs.Lstat(final)
		return err == nil && (m.IsDir && entry.IsDir() || !m.IsDir && entry.IsRegular()) && fs.FileMode(entry.Mode&0o777) == m.mode()
	}
	if intact() {
		return nil
	}
	if err := os.MkdirAll(d.Masks(), 0o700); err != nil {
		return err
	}
	temp, err := m.create(d.Masks())
	defer func() { _ = RemoveAll(temp) }()
	if err == nil {
		err = os.Chmod(temp, m.mode())
	}
	// Neither call replaces what another run has just made, and may be mounting.
	if err == nil && m.IsDir {
		err = os.Rename(temp, final)
	} else if err == nil {
		err = os.Link(temp, final)
	}
	if !intact() {
		return fmt.Errorf("cannot make the mask %s (`airlock clean` clears a damaged one): %w", final, cmp.Or(err, fs.ErrInvalid))
	}
	return nil
}

func (m Mask) create(in string) (string, error) {
	if !m.IsDir {
		file, err := os.CreateTemp(in, "new-")
		if err != nil {
			return "", err
		}
		if m.Content != nil {
			_, err = file.WriteString(*m.Content)
		}
		return file.Name(), errors.Join(err, file.Close())
	}
	dir, err := os.MkdirTemp(in, "new-")
	if err != nil {
		return "", err
	}
	for _, point := range m.MountPoints {
		folder, file := path.Split(point)
		if err = errors.Join(err, os.MkdirAll(path.Join(dir, folder), 0o700)); file != "" {
			err = errors.Join(err, os.WriteFile(path.Join(dir, point), nil, 0))
		}
	}
	for _, point := range m.MountPoints {
		for folder := path.Dir(point); folder != "."; folder = path.Dir(folder) {
			err = errors.Join(err, os.Chmod(path.Join(dir, folder), m.mode()))
		}
	}
	return dir, err
}
