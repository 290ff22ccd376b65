//go:build linux

package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

// maxEntries is the most that one listing shows.
const maxEntries = 1000

// readable returns all the files that a command could read.
func readable(box *outer.Sandbox) *outer.Files {
	files := box.Files()
	files.Anywhere = true
	return files
}

type fileArguments struct {
	Path     string `json:"path"`
	Encoding string `json:"encoding"`
}

func (a fileArguments) check() error {
	if a.Path == "" {
		return invalid(`"path" is missing`)
	} else if a.Encoding != "" && a.Encoding != "text" && a.Encoding != "base64" {
		return invalid(`"encoding" must be "text" or "base64"`)
	}
	return nil
}

type readArguments struct {
	fileArguments
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
}

func readFile(ctx context.Context, box *outer.Sandbox, a readArguments) (*result, error) {
	if err := a.check(); err != nil {
		return nil, err
	} else if a.Offset < 0 || a.Length < 0 {
		return nil, invalid(`"offset" and "length" must not be negative`)
	}
	p := page{size: min(cmp.Or(a.Length, pageSize), pageSize)}
	if err := readable(box).ReadRange(ctx, a.Path, a.Offset, p.size+1, &p); err != nil && !p.more {
		return nil, err
	}
	return p.result(a.Offset, a.Encoding), nil
}

// result shows a page that begins at offset.
func (p *page) result(offset int64, encoding string) (r *result) {
	data := p.data
	if encoding == "base64" {
		r = textResult(base64.StdEncoding.EncodeToString(data))
	} else {
		if p.more {
			data = wholeCharacters(data)
		}
		if r = textResult(escaped(data)); !utf8.Valid(data) {
			r.note(`Bytes that are not UTF-8 are shown as \xNN.`)
		}
	}
	if p.more {
		r.note(fmt.Sprintf("Output truncated: there is more from offset %d.", offset+int64(len(data))))
	}
	return r
}

type writeArguments struct {
	fileArguments
	Content *string `json:"content"`
}

func writeFile(ctx context.Context, box *outer.Sandbox, a writeArguments) (_ *result, err error) {
	if err := a.check(); err != nil {
		return nil, err
	} else if a.Content == nil {
		return nil, invalid(`"content" is missing`)
	}
	data := []byte(*a.Content)
	if a.Encoding == "base64" {
		if data, err = base64.StdEncoding.DecodeString(*a.Content); err != nil {
			return nil, invalid(`"content": %v`, err)
		}
	}
	if err := box.Files().Write(ctx, a.Path, bytes.NewReader(data)); err != nil {
		return nil, err
	}
	return textResult(fmt.Sprintf("Wrote %d bytes to %s", len(data), fault.Printable(a.Path))), nil
}

type listArguments struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive"`
}

func listFiles(ctx context.Context, box *outer.Sandbox, a listArguments) (*result, error) {
	var tree outer.Tree
	var err error
	if path := cmp.Or(a.Path, "."); a.Recursive {
		tree, err = readable(box).Walk(ctx, path, outer.WalkLimits{Entries: maxEntries})
	} else {
		tree.Entries, err = readable(box).List(ctx, path)
	}
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	shown := 0
	for ; shown < min(len(tree.Entries), maxEntries) && text.Len() < pageSize; shown++ {
		text.WriteString(fault.Printable(entryLine(tree.Entries[shown])) + "\n")
	}
	r := textResult(cmp.Or(text.String(), "[The folder is empty.]"))
	if tree.Truncated || shown < len(tree.Entries) {
		r.note(fmt.Sprintf("Output truncated after %d entries: list a smaller folder, or run find.", shown))
	}
	return r, nil
}

func entryLine(info outer.FileInfo) string {
	switch {
	case info.Hidden:
		return info.Name + " (hidden by the policy)"
	case info.Unreadable:
		return info.Name + "/ (unreadable)"
	case info.Type == outer.TypeDirectory:
		return info.Name + "/"
	case info.Type == outer.TypeSymlink:
		return info.Name + " -> " + info.Target
	case info.Type == outer.TypeFile:
		return fmt.Sprintf("%s (%d bytes)", info.Name, info.Size)
	default:
		return fmt.Sprintf("%s (%s)", info.Name, info.Type)
	}
}

type diffArguments struct {
	Paths  []string `json:"paths"`
	Offset int64    `json:"offset"`
}

func (s *server) draftDiff(ctx context.Context, _ *outer.Sandbox, a diffArguments) (*result, error) {
	if a.Offset < 0 {
		return nil, invalid(`"offset" must not be negative`)
	}
	p := page{skip: a.Offset, size: pageSize}
	var notices ends
	workspace := outer.Workspace{Dir: s.Policy.Workspace, Notices: &notices}
	if err := workspace.Diff(ctx, &p, s.Policy.Draft, a.Paths...); err != nil && !p.more {
		return nil, err
	}
	r := p.result(a.Offset, "text")
	if len(p.data) == 0 && a.Offset == 0 {
		r = textResult("[There are no changes to show.]")
	}
	for line := range strings.Lines(notices.String()) {
		r.note(strings.TrimSpace(line))
	}
	return r, nil
}
