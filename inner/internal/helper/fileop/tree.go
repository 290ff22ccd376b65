//go:build linux

package fileop

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/filecmd"
)

var errListingFull = errors.New("the listing is full")

// treeListing is a recursive listing under way.
type treeListing struct {
	out   io.Writer
	zones filecmd.Map
	top   string // canonical

	entriesLeft int64
	bytesLeft   int
	truncated   bool
}

// listTree prints the entries below a folder, or else one for the path.
func (r *request) listTree(out io.Writer, depth, entries int64) error {
	w, err := r.find()
	if err != nil {
		return err
	} else if !w.last().is(unix.S_IFDIR) {
		return r.describe(out)
	}
	names, err := w.last().names()
	if err != nil {
		return r.failed(err)
	}
	buffered := bufio.NewWriter(out)
	// One frame is kept free for the entry that says it was truncated.
	t := &treeListing{out: buffered, zones: r.zones, top: w.Path(), entriesLeft: entries, bytesLeft: filecmd.MaxListing - filecmd.MaxFrame}
	err = t.list(w.last(), "", names, depth)
	if err == errListingFull || err == nil && t.truncated {
		err = send(buffered, &filecmd.Entry{Truncated: true})
	}
	return r.failed(cmp.Or(err, buffered.Flush()))
}

// list prints the names of dir, which is at relative, each before what it holds.
func (t *treeListing) list(dir node, relative string, names []string, depth int64) error {
	if depth <= 0 {
		t.truncated = t.truncated || len(names) > 0
		return nil
	}
	slices.Sort(names) // So that a limit cuts the same tree at the same place.
	return dir.eachOf(names, func(child node) error {
		entry := entryOf(child)
		entry.Name = path.Join(relative, child.name)
		access := t.zones.At(path.Join(t.top, entry.Name)).Access
		entry.Hidden = access == filecmd.Hidden
		var inside []string
		if child.is(unix.S_IFDIR) && !entry.Hidden {
			err := error(unix.EACCES)
			if access >= filecmd.ReadOnly {
				inside, err = child.names()
			}
			entry.Unreadable = err != nil
		}
		if err := t.print(entry); err != nil {
			return err
		}
		return t.list(child, entry.Name, inside, depth-1)
	})
}

func (t *treeListing) print(entry *filecmd.Entry) error {
	frame := filecmd.AppendFrame(nil, control.Encode(entry))
	if t.entriesLeft, t.bytesLeft = t.entriesLeft-1, t.bytesLeft-len(frame); t.entriesLeft < 0 || t.bytesLeft < 0 {
		return errListingFull
	}
	_, err := t.out.Write(frame)
	return err
}
