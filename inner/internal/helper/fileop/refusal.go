//go:build linux

package fileop

import (
	"cmp"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

// permit refuses a canonical path whose zone gives less than need. It comes
// before any other error, so that a refusal does not depend on what exists.
func (r *request) permit(canonical string, need filecmd.Access) error {
	const escapes = "path escapes writable Bubblewrap mounts: %s"
	name := r.given
	if canonical != name {
		name += ", which is " + canonical
	}
	switch zone := r.zones.At(canonical); {
	case zone.Access >= need:
		return nil
	case zone.Access == filecmd.ReadOnly:
		return r.refuse(fault.PathForbidden, zone.Path+" is read-only"+because(zone)).
			WithHint("if it should change, take that rule out or grant it with --write")
	case zone.Access == filecmd.Hidden:
		return r.refuse(fault.PathForbidden, zone.Path+" is hidden"+because(zone)).
			WithHint("if it should be seen, take that rule out or grant it with --read or --write")
	case zone.Access == filecmd.Ephemeral:
		return fault.New(fault.PathEscapes, escapes, name).
			WithHint("%s is made afresh for each command; use --in NAME, or keep /tmp in a folder with --tmp DIR", zone.Path)
	case r.op.Reads():
		return fault.New(fault.PathEscapes, escapes, name).WithHint("--anywhere reaches all that a command in the sandbox can read")
	default:
		return fault.New(fault.PathEscapes, escapes, name)
	}
}

func because(zone filecmd.Zone) string {
	if zone.Rule == "" {
		return ""
	}
	return " (" + zone.Rule + ")"
}

// find resolves the path to something that exists and may be read.
func (r *request) find() (*walk, error) {
	w := resolve(r.start, r.given, true)
	return w, cmp.Or(r.permit(w.Path(), filecmd.ReadOnly), r.failed(w.err))
}

// regular refuses all but a regular file.
func (r *request) regular(n node) error {
	switch {
	case n.is(unix.S_IFREG):
		return nil
	case n.is(unix.S_IFDIR):
		return r.failed(unix.EISDIR)
	default:
		return r.refuse(fault.PathForbidden, "it is not a regular file").WithHint("use a FIFO, socket or device from a command instead")
	}
}

// failed turns a system error into a refusal, and nil into nil.
func (r *request) failed(err error) error {
	var errno unix.Errno
	if err == nil {
		return nil
	} else if !errors.As(err, &errno) {
		return r.refuse(fault.FileFailed, err.Error())
	}
	switch cause := errno.Error(); errno {
	case unix.ENOENT, unix.ENOTDIR:
		return r.refuse(fault.PathMissing, cause)
	case unix.EACCES, unix.EPERM, unix.EROFS, unix.EBUSY:
		return r.refuse(fault.PathForbidden, cause).WithHint("check the owner, mode and mount of it and of its folders")
	case unix.ENOSPC, unix.EDQUOT, unix.EFBIG:
		return r.refuse(fault.FileFailed, cause).WithHint("nothing has changed; make room for the old content and the new together")
	default:
		return r.refuse(fault.FileFailed, cause)
	}
}

func (r *request) refuse(code fault.Code, cause string) *fault.Error {
	verb := r.op
	switch r.op {
	case filecmd.RemoveAll:
		verb = filecmd.Remove
	case filecmd.Walk:
		verb = filecmd.List
	default:
	}
	return fault.New(code, "cannot %s %s: %s", verb, r.given, cause)
}
