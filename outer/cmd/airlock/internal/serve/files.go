//go:build linux

package serve

import (
	"context"
	"time"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

// maxEntries bounds a recursive listing, which is one message.
const maxEntries = 1_000_000

// fileParams are what every file method takes.
type fileParams struct {
	place
	Path    text     `json:"path"`
	Timeout duration `json:"timeout"`
}

// lookParams are for the methods that change nothing.
type lookParams struct {
	fileParams
	Anywhere bool `json:"anywhere"`
}

// withFiles acts on the files that p names, within its time.
func (c *call) withFiles(p fileParams, anywhere bool, act func(files *outer.Files, path string) (any, error)) (any, error) {
	box, own, err := c.locate(p.place)
	if err != nil {
		return nil, err
	} else if p.Path == "" {
		return nil, missing("path")
	}
	files := outer.FilesOf(own)
	if box != nil {
		files = box.Files()
		defer context.AfterFunc(box.ended, c.stdout.giveUp)()
	}
	if p.Timeout > 0 { // Unlike Files.Timeout, this also ends the wait for an ack.
		defer time.AfterFunc(time.Duration(p.Timeout), func() { c.Cancel(timedOut()) }).Stop()
	}
	files.Anywhere = anywhere
	return act(files, string(p.Path))
}

type readParams struct {
	lookParams
	Offset int64  `json:"offset"`
	Length *int64 `json:"length"`
}

func (c *call) readFile(p readParams) (any, error) {
	length := int64(-1)
	if p.Length != nil {
		length = *p.Length
	}
	if p.Offset < 0 || p.Length != nil && length < 0 {
		return nil, invalid(`"offset" and "length" must not be negative`)
	}
	return c.withFiles(p.fileParams, p.Anywhere, func(files *outer.Files, path string) (any, error) {
		return nil, files.ReadRange(c.Context, path, p.Offset, length, c.stdout)
	})
}

type writeParams struct{ fileParams }

func (writeParams) prepare(c *call) { c.stdin = newInput(c) }

func (c *call) writeFile(p writeParams) (any, error) {
	return c.withFiles(p.fileParams, false, func(files *outer.Files, path string) (any, error) {
		return nil, files.Write(c.Context, path, c.stdin)
	})
}

type listParams struct {
	lookParams
	Recursive bool `json:"recursive"`
}

func (c *call) listFiles(p listParams) (any, error) {
	return c.withFiles(p.fileParams, p.Anywhere, func(files *outer.Files, path string) (any, error) {
		if !p.Recursive {
			return files.List(c.Context, path)
		}
		tree, err := files.Walk(c.Context, path, outer.WalkLimits{Entries: maxEntries})
		if tree.Truncated {
			return nil, fault.New(outer.ErrLimitExceeded, "%s holds too much to list at once", path).WithHint("list its folders one by one, or use files.walk")
		}
		return tree.Entries, err
	})
}

type walkParams struct {
	lookParams
	Depth uint16 `json:"depth"`
	Limit int    `json:"limit"`
}

func (c *call) walkFiles(p walkParams) (any, error) {
	return c.withFiles(p.fileParams, p.Anywhere, func(files *outer.Files, path string) (any, error) {
		tree, err := files.Walk(c.Context, path, outer.WalkLimits{Depth: int(p.Depth), Entries: p.Limit})
		return object{"entries": tree.Entries, "truncated": tree.Truncated}, err
	})
}

func (c *call) statFile(p lookParams) (any, error) {
	return c.withFiles(p.fileParams, p.Anywhere, func(files *outer.Files, path string) (any, error) {
		return files.Stat(c.Context, path)
	})
}

type removeParams struct {
	fileParams
	Recursive bool `json:"recursive"`
}

func (c *call) removeFile(p removeParams) (any, error) {
	return c.withFiles(p.fileParams, false, func(files *outer.Files, path string) (any, error) {
		if p.Recursive {
			return nil, files.RemoveAll(c.Context, path)
		}
		return nil, files.Remove(c.Context, path)
	})
}
