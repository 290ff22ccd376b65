//go:build linux

package fileop

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

func (r *request) remove() error {
	name := cmp.Or(strings.TrimRight(r.given, "/"), "/") // With its slash, a link would be followed.
	w := resolve(r.start, name, false)
	if err := r.permit(w.Path(), filecmd.Writable); err != nil {
		return err
	}
	if w.err == unix.ENOENT || w.err == unix.ENOTDIR {
		return nil
	}
	if err := cmp.Or(r.failed(w.err), r.refuseMounts(w.Path())); err != nil {
		return err
	}
	switch folder, base := w.last().is(unix.S_IFDIR), path.Base(name); {
	case base == "." || base == "..":
		return r.refuse(fault.FileFailed, "it ends in "+base).WithHint("give the folder's own name")
	case folder && r.op != filecmd.RemoveAll:
		return r.refuse(fault.FileFailed, "it is a folder").WithHint("give -r to remove it with all that it holds")
	case !folder && name != r.given:
		return r.refuse(fault.FileFailed, "it is not a folder").WithHint("leave the last slash out")
	default:
		return r.failed(removeTree(w.parent(), w.last()))
	}
}

// refuseMounts refuses a tree that could be removed only in part.
func (r *request) refuseMounts(top string) error {
	for _, mount := range slices.Sorted(maps.Keys(r.zones)) {
		if mount == top {
			return r.refuse(fault.PathForbidden, "it is the top of a mount").WithHint("remove what it holds instead")
		}
		if strings.HasPrefix(mount, top+"/") {
			return r.refuse(fault.PathForbidden, "it holds the mount "+mount+because(r.zones[mount])).
				WithHint("nothing was removed; remove the other entries one by one")
		}
	}
	return nil
}

// removeTree removes n from the folder parent, and first all that n holds.
func removeTree(parent, n node) error {
	flags := 0
	if n.is(unix.S_IFDIR) {
		if n.stat.Dev != parent.stat.Dev {
			return unix.EBUSY // The host has mounted something here, which is not to be emptied.
		}
		if err := n.eachChild(func(child node) error { return removeTree(n, child) }); err != nil && err != unix.ENOENT {
			return err
		}
		flags = unix.AT_REMOVEDIR
	}
	if err := unix.Unlinkat(parent.fd, n.name, flags); err != unix.ENOENT {
		return err
	}
	return nil
}
