//go:build linux

package mounter

import (
	"cmp"
	"reflect"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/plan"
)

// Lift gives the first mask on the way to a name, which is relative to the layer's top, the form
// that it has in next. Unlike Update it may show more. undo puts the mask back.
// With add, it also makes what next has there and the layer lacks, such as a mount point.
func (m *Masks) Lift(top, name string, next *plan.Mask, add bool) (undo func() error, _ error) {
	w := m.layers[top]
	folder, dir := w.masks, ""
	for part := range strings.SplitSeq(name, "/") {
		was, entry := folder.Children[part], dir+"/"+part
		if next != nil {
			next = next.Children[part]
		}
		if was == nil && !add || reflect.DeepEqual(was, next) {
			break
		} else if was == nil || was.Type != plan.MaskParent {
			set := func(mask *plan.Mask) error {
				err := m.swap(w.upper+entry, w.lower+entry, folder.Children[part], mask)
				if folder.Children[part] = mask; mask == nil {
					delete(folder.Children, part)
				}
				return err
			}
			return func() error { return set(was) }, set(next)
		}
		folder, dir = was, entry
	}
	return func() error { return nil }, nil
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
