//go:build linux

package tree

import (
	"context"

	"golang.org/x/sys/unix"
)

// Remove removes name in parent, whatever it is and whatever the modes in it,
// and returns the bytes that this freed. It stops when ctx ends.
func Remove(ctx context.Context, parent int, name string) (freed int64, _ error) {
	var r removal
	c, err := r.unlinkOrOpen(parent, name)
	if c == nil {
		return r.freed, err
	}
	defer c.Close()
	if err = r.empty(ctx, c); err == nil {
		err = r.rmdir(parent, name, c)
	}
	return r.freed, err
}

type removal struct{ freed int64 }

const blockSize = 512

// empty keeps its own stack, since a sandbox chooses the depth.
func (r *removal) empty(ctx context.Context, c *Cursor) error {
	type level struct {
		name string
		todo []string
	}
	names, err := c.Names()
	for stack := []level{{todo: names}}; err == nil; {
		var folder *Cursor
		switch top := &stack[len(stack)-1]; {
		case ctx.Err() != nil:
			return ctx.Err()
		case len(top.todo) > 0:
			name := top.todo[0]
			top.todo = top.todo[1:]
			if folder, err = r.unlinkOrOpen(c.FD, name); folder != nil {
				c.Enter(folder)
				names, err = c.Names()
				stack = append(stack, level{name, names})
			}
		case len(stack) == 1:
			return nil
		default:
			if folder, err = c.Leave(); err == nil {
				err = r.rmdir(c.FD, top.name, folder)
				folder.Close()
			}
			stack = stack[:len(stack)-1]
		}
	}
	return err
}

// unlinkOrOpen opens a folder, and removes anything else.
func (r *removal) unlinkOrOpen(parent int, name string) (folder *Cursor, _ error) {
	var st unix.Stat_t
	err := unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
		folder, err = Open(parent, name)
	} else if err == nil {
		if err = unix.Unlinkat(parent, name, 0); err == nil && st.Nlink == 1 {
			r.freed += st.Blocks * blockSize
		}
	}
	return folder, UnlessGone(err)
}

func (r *removal) rmdir(parent int, name string, folder *Cursor) error {
	err := unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	if err == nil {
		r.freed += folder.Stat.Blocks * blockSize
	}
	return UnlessGone(err)
}

// UnlessGone returns err, or nil if it only says that an entry does not exist.
func UnlessGone(err error) error {
	if err == unix.ENOENT {
		return nil
	}
	return err
}
