//go:build linux

package mounter

import (
	"cmp"
	"path"
	"reflect"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/plan"
)

// Lift is a change of one mask that, unlike Update, may show more.
type Lift struct {
	Name string // inside the sandbox

	masks        *Masks
	upper, lower string
	folder       *plan.Mask
	was, next    *plan.Mask
}

// FindLift returns what gives the first mask on the way to a name, which is relative to the layer's top, the form
// that it has in next, or nil if it has that. With add, it also makes what next has there and the layer lacks, such as a mount point.
func (m *Masks) FindLift(top, name string, next *plan.Mask, add bool) *Lift {
	w := m.layers[top]
	folder, dir := w.masks, ""
	for part := range strings.SplitSeq(name, "/") {
		was, entry := folder.Children[part], dir+"/"+part
		if next != nil {
			next = next.Children[part]
		}
		switch {
		case was == nil && !add, reflect.DeepEqual(was, next):
			return nil
		case was == nil, was.Type != plan.MaskParent:
			return &Lift{Name: top + entry, masks: m, upper: w.upper + entry, lower: w.lower + entry, folder: folder, was: was, next: next}
		case next != nil && next.Type != plan.MaskParent:
			return nil // A mount will cover this folder. A command may stay beneath that, so its masks stay too.
		}
		folder, dir = was, entry
	}
	return nil
}

// Reveals reports whether the layer will show something of the host's that it now masks.
func (l *Lift) Reveals() bool {
	return l.was != nil && (l.next == nil || l.next.Type == plan.MaskParent)
}

// Apply makes the change.
func (l *Lift) Apply() error { return l.set(l.next) }

// Undo puts the mask back.
func (l *Lift) Undo() error { return l.set(l.was) }

func (l *Lift) set(mask *plan.Mask) error {
	name := path.Base(l.Name)
	err := l.masks.swap(l.upper, l.lower, l.folder.Children[name], mask)
	if l.folder.Children[name] = mask; mask == nil {
		delete(l.folder.Children, name)
	}
	return err
}

// swap replaces a mask by any other, or by none. A lookup reads the two folders at two
// moments, so each old entry with each new one must hide all that both masks hide.
func (m *Masks) swap(upper, lower string, was, mask *plan.Mask) error {
	if mask == nil {
		return cmp.Or(m.remove(lower, nil), m.remove(upper, was))
	}
	if err := m.replace(lower, nil, whiteouts(mask)); err != nil {
		return err
	}
	return m.replace(upper, was, mask)
}

// whiteouts returns a tree that hides each name which mask does.
func whiteouts(mask *plan.Mask) *plan.Mask {
	if mask.Type != plan.MaskParent {
		return &plan.Mask{Type: plan.MaskAbsent}
	}
	parent := plan.NewFolderMask(plan.MaskParent, 0o700)
	for name, child := range mask.Children {
		parent.Children[name] = whiteouts(child)
	}
	return parent
}

// remove takes an entry away, if there is one. A folder is left whole, as replace leaves it.
func (m *Masks) remove(name string, was *plan.Mask) error {
	if was != nil && was.Type == plan.MaskFolder {
		if err := unix.Fchmodat(m.tmpfs, name, was.Mode|unix.S_IWUSR, 0); err != nil {
			return failed(name, err)
		}
	}
	if err := unix.Renameat(m.tmpfs, name, m.tmpfs, m.aside()); err != unix.ENOENT {
		return failed(name, err)
	}
	return nil
}
