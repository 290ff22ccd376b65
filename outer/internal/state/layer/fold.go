//go:build linux

package layer

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state/tree"
)

const (
	opaqueAttr = "user.overlay.opaque"
	originAttr = "user.overlay.origin"
)

// folding moves an upper folder's entries into a kept one, so that the latter
// shows alone what the two showed as layers. An entry leaves the upper folder
// only by its last step, so a fold that was killed can be repeated; the folders
// that it was in may then keep u+rwx and a later time.
type folding struct {
	upper, kept *tree.Cursor
	stack       []level // its own, since a sandbox chooses the depth
}

// level is a folder that is being merged.
type level struct {
	name string
	todo []string
}

func fold(ctx context.Context, upper, kept *tree.Cursor) error {
	f := folding{upper: upper, kept: kept}
	err := f.push("")
	for err == nil {
		switch top := &f.stack[len(f.stack)-1]; {
		case ctx.Err() != nil:
			err = ctx.Err()
		case len(top.todo) > 0:
			name := top.todo[0]
			top.todo = top.todo[1:]
			err = f.entry(ctx, name)
		case len(f.stack) == 1:
			return nil
		default:
			err = f.pop(true)
		}
	}
	for len(f.stack) > 1 { // For the next attempt, which must find the same modes and times.
		_ = f.pop(false)
	}
	return err
}

func (f *folding) push(name string) error {
	names, err := f.upper.Names()
	f.stack = append(f.stack, level{name, names})
	return err
}

// pop leaves a merged folder, which takes over the upper one's mode and times.
func (f *folding) pop(complete bool) error {
	last := len(f.stack) - 1
	name := f.stack[last].name
	f.stack = f.stack[:1] // Unless both cursors get back, there is nothing more to leave.
	upper, err := f.upper.Leave()
	if err != nil {
		return err
	}
	defer upper.Close()
	kept, err := f.kept.Leave()
	if err != nil {
		return err
	}
	defer kept.Close()
	f.stack = f.stack[:last]
	err = setModeAndTimes(kept, upper)
	if err == nil && complete {
		if err = unix.Unlinkat(f.upper.FD, name, unix.AT_REMOVEDIR); err == nil {
			return nil
		}
	}
	return cmp.Or(err, setModeAndTimes(upper, upper))
}

func setModeAndTimes(folder, from *tree.Cursor) error {
	times := []unix.Timespec{from.Stat.Atim, from.Stat.Mtim}
	return cmp.Or(unix.UtimesNano(hostfs.OfFD(folder.FD), times), unix.Fchmod(folder.FD, from.Mode()))
}

// entry moves one entry, or enters a folder that both layers have.
func (f *folding) entry(ctx context.Context, name string) error {
	upper, err := tree.Open(f.upper.FD, name)
	if isNoFolder(err) {
		return f.moveFile(ctx, name)
	} else if err != nil {
		return tree.UnlessGone(err)
	}
	kept, err := f.mergeTarget(upper, name)
	if kept != nil {
		f.upper.Enter(upper)
		f.kept.Enter(kept)
		return cmp.Or(f.push(name), allowWhiteouts(f.kept))
	}
	defer upper.Close()
	if err == nil {
		err = f.replace(ctx, name)
	}
	if upper.Mode()&unix.S_IRWXU != unix.S_IRWXU { // Only now: moving a folder writes its "..".
		err = cmp.Or(err, unix.Fchmod(upper.FD, upper.Mode()))
	}
	return err
}

// mergeTarget opens the kept folder that upper merges with. There is none if upper is to move whole.
func (f *folding) mergeTarget(upper *tree.Cursor, name string) (*tree.Cursor, error) {
	var value [1]byte
	switch n, err := unix.Fgetxattr(upper.FD, opaqueAttr, value[:]); {
	case err == nil && n == 1 && value[0] == 'y':
		return nil, nil
	case err != nil && err != unix.ENODATA && err != unix.ERANGE && err != unix.ENOTSUP:
		return nil, err
	}
	kept, err := tree.Open(f.kept.FD, name)
	if isNoFolder(err) { // That hid the host's folder, which must stay hidden.
		return nil, setAttr(upper, opaqueAttr, "y", 0)
	}
	return kept, tree.UnlessGone(err)
}

// allowWhiteouts marks a folder as copied up. Without that, where the host has
// no such folder, overlayfs would list its whiteouts as entries.
func allowWhiteouts(kept *tree.Cursor) error {
	if err := setAttr(kept, originAttr, "", unix.XATTR_CREATE); err != unix.EEXIST && err != unix.ENOTSUP {
		return err
	}
	return nil
}

// setAttr sets one of overlayfs's attributes. A command may have used up the room for them with its own, which then go.
func setAttr(folder *tree.Cursor, name, value string, flags int) error {
	err := unix.Fsetxattr(folder.FD, name, []byte(value), flags)
	if err != unix.ENOSPC {
		return err
	}
	names := make([]byte, 1<<16) // XATTR_LIST_MAX
	n, err := unix.Flistxattr(folder.FD, names)
	if err != nil {
		return err
	}
	for other := range strings.SplitSeq(string(names[:n]), "\x00") {
		if strings.HasPrefix(other, "user.") && other != opaqueAttr && other != originAttr {
			err = cmp.Or(err, unix.Fremovexattr(folder.FD, other))
		}
	}
	return cmp.Or(err, unix.Fsetxattr(folder.FD, name, []byte(value), flags))
}

// moveFile moves anything but a folder, whiteouts included.
func (f *folding) moveFile(ctx context.Context, name string) error {
	if err := unix.Renameat(f.upper.FD, name, f.kept.FD, name); err == unix.EISDIR {
		return f.replace(ctx, name)
	} else if err != nil {
		return tree.UnlessGone(err)
	}
	_ = unix.Unlinkat(f.upper.FD, name, 0) // A rename between two links to one file leaves both.
	return nil
}

func (f *folding) replace(ctx context.Context, name string) error {
	if _, err := tree.Remove(ctx, f.kept.FD, name); err != nil {
		return err
	}
	return unix.Renameat(f.upper.FD, name, f.kept.FD, name)
}

func isNoFolder(err error) bool { return err == unix.ENOTDIR || err == unix.ELOOP }

// retry repeats a step that fails because its tree is changing: the processes
// of a killed run outlive its lock by a moment.
func retry(step func() error) error {
	for wait := time.Millisecond; ; wait *= 2 {
		err := step()
		if wait > time.Second/2 || !isChange(err) {
			return err
		}
		time.Sleep(wait)
	}
}

func isChange(err error) bool {
	for _, sign := range [...]error{tree.ErrMoved, unix.ENOTEMPTY, unix.ENOENT, unix.ENOTDIR, unix.EISDIR, unix.ELOOP, unix.EACCES} {
		if errors.Is(err, sign) {
			return true
		}
	}
	return false
}
