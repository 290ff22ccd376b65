//go:build linux

package mounter

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
)

// Masks writes the layers' masks to the mounter's tmpfs, which no sandbox can reach.
//
// Each layer has two folders there. The upper has the masks. The lower has a
// whiteout under each masked folder, which makes that opaque without the
// attribute that tmpfs lacks before Linux 6.6. Both have each parent, since
// an overlay lists the whiteouts of a folder that only one of its layers has.
type Masks struct {
	tmpfs   int
	layers  map[string]*written
	changes int // numbers the entries that are prepared aside
}

type written struct {
	upper, lower string
	masks        *plan.Mask
}

func newMasks(tmpfs int) *Masks { return &Masks{tmpfs: tmpfs, layers: map[string]*written{}} }

// Close releases the tmpfs, which lasts as long as the layers do.
func (m *Masks) Close() {
	if m != nil {
		hostfs.Close(m.tmpfs)
	}
}

// Add writes the masks of a new layer, and returns its folders for control.Stack.
func (m *Masks) Add(top string, masks *plan.Mask) ([]string, error) {
	number := strconv.Itoa(len(m.layers))
	w := &written{upper: "upper-" + number, lower: "lower-" + number, masks: masks}
	m.layers[top] = w
	return []string{w.upper, w.lower}, cmp.Or(m.create(w.lower, beneath(masks)), m.create(w.upper, masks))
}

// Update changes a layer's masks. At no moment is a name without its old mask or its new one.
func (m *Masks) Update(top string, masks *plan.Mask) error {
	w := m.layers[top]
	if err := m.update(w.upper, w.lower, w.masks, masks); err != nil {
		return err
	}
	w.masks = masks
	return nil
}

// update keeps a mask that is no longer asked for. A masked folder stays one,
// since a lookup reads the two folders at two moments.
func (m *Masks) update(upper, lower string, old, next *plan.Mask) error {
	for name, was := range old.Children {
		if mask := next.Children[name]; mask == nil || was.Type == plan.MaskFolder && mask.Type != plan.MaskFolder {
			next.Children[name] = was
		}
	}
	for name, mask := range next.Children {
		var err error
		switch was := old.Children[name]; {
		case was != nil && was.Type == plan.MaskParent && mask.Type == plan.MaskParent:
			err = m.update(upper+"/"+name, lower+"/"+name, was, mask)
		case !reflect.DeepEqual(was, mask):
			if below := beneath(mask); below != nil { // First, so that a folder is opaque before it shows.
				err = m.replace(lower+"/"+name, nil, below)
			}
			if err == nil {
				err = m.replace(upper+"/"+name, was, mask)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// beneath returns what the lower folder has for a mask, if anything.
func beneath(mask *plan.Mask) *plan.Mask {
	switch mask.Type {
	case plan.MaskFolder:
		return &plan.Mask{Type: plan.MaskAbsent}
	case plan.MaskParent:
		parent := plan.NewFolderMask(plan.MaskParent, 0o700)
		for name, child := range mask.Children {
			if lower := beneath(child); lower != nil {
				parent.Children[name] = lower
			}
		}
		return parent
	default:
		return nil
	}
}

// replace swaps an entry for one that is complete. An old folder is left
// whole, since a process inside may still be using it.
func (m *Masks) replace(name string, was, mask *plan.Mask) error {
	aside, movable := m.aside(), *mask
	// Only a writable folder can change its parent. No secret is in a mask, whatever its mode.
	if mask.Type == plan.MaskFolder {
		movable.Mode |= unix.S_IWUSR
	}
	err := m.create(aside, &movable)
	if err == nil && was != nil && was.Type == plan.MaskFolder {
		err = unix.Fchmodat(m.tmpfs, name, was.Mode|unix.S_IWUSR, 0)
	}
	if err != nil {
		return failed(name, err)
	}
	if err = unix.Renameat2(m.tmpfs, aside, m.tmpfs, name, unix.RENAME_EXCHANGE); err == unix.ENOENT {
		err = unix.Renameat(m.tmpfs, aside, m.tmpfs, name)
	}
	if err == nil && mask.Type == plan.MaskFolder {
		err = unix.Fchmodat(m.tmpfs, name, mask.Mode, 0)
	}
	_ = unix.Unlinkat(m.tmpfs, aside, 0) // It fails for a folder.
	return failed(name, err)
}

// aside returns a new name that is in no layer.
func (m *Masks) aside() string {
	m.changes++
	return "aside-" + strconv.Itoa(m.changes)
}

func (m *Masks) create(name string, mask *plan.Mask) error {
	return failed(name, m.createIn(m.tmpfs, name, mask))
}

// createIn works from each folder's descriptor, which saves a lookup for each of some hundred masks.
func (m *Masks) createIn(dir int, name string, mask *plan.Mask) error {
	switch mask.Type {
	case plan.MaskAbsent:
		return m.linkWhiteout(dir, name)
	case plan.MaskSymlink:
		return unix.Symlinkat(mask.Content, dir, name)
	case plan.MaskFile:
		fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		file := os.NewFile(uintptr(fd), name)
		_, err = file.WriteString(mask.Content)
		return cmp.Or(err, file.Chmod(os.FileMode(mask.Mode)), file.Close())
	case plan.MaskParent, plan.MaskFolder:
	}
	if err := unix.Mkdirat(dir, name, 0o700); err != nil {
		return err
	}
	if len(mask.Children) > 0 {
		folder, err := unix.Openat(dir, name, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer hostfs.Close(folder)
		for child, childMask := range mask.Children {
			if err := m.createIn(folder, child, childMask); err != nil {
				return fmt.Errorf("%s: %w", child, err)
			}
		}
	}
	if mask.Mode == 0o700 {
		return nil
	}
	return unix.Fchmodat(dir, name, mask.Mode, 0)
}

// linkWhiteout gives all the whiteouts one inode, which takes half as long as one each.
func (m *Masks) linkWhiteout(dir int, name string) error {
	const first = "whiteout"
	err := unix.Linkat(m.tmpfs, first, dir, name, 0)
	if err == unix.ENOENT && unix.Mknodat(m.tmpfs, first, unix.S_IFCHR, 0) == nil {
		err = unix.Linkat(m.tmpfs, first, dir, name, 0)
	}
	return err
}

func failed(name string, err error) error {
	if err == nil {
		return nil
	}
	return &os.PathError{Op: "cannot write the mask", Path: name, Err: err}
}
