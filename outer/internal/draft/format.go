//go:build linux

package draft

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"strings"

	"github.com/airlock/airlock/shared/fault"
)

// Version is that of the format in which drafts and the undo history are kept. docs/drafts.md describes it.
const Version = 1

// Name is a path that JSON keeps whole, though it may not be UTF-8.
type Name string

// MarshalText escapes it as in a URL.
func (n Name) MarshalText() ([]byte, error) {
	return []byte(strings.ReplaceAll(url.PathEscape(string(n)), "%2F", "/")), nil
}

// UnmarshalText undoes that.
func (n *Name) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = Name(name)
	return err
}

// Header starts each file.
type Header struct {
	Version int `json:"version"`
}

func (h *Header) header() *Header { return h }

// Document is a struct that embeds a Header.
type Document interface{ header() *Header }

// Save replaces a file in one step. durable makes it last through a power failure.
func Save(file string, doc Document, durable bool) error {
	doc.header().Version = Version
	out, err := os.OpenFile(file+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = json.NewEncoder(out).Encode(doc); err == nil && durable {
		err = out.Sync()
	}
	if err = cmp.Or(err, out.Close()); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Load reads what Save wrote.
func Load(file string, doc Document) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, doc)
	if version := doc.header().Version; version > Version {
		return fault.New(fault.FeatureUnavailable, "%s has format %d, and this release knows only %d", file, version, Version).WithHint("use the release that wrote it, or a later one")
	} else if err != nil || version == 0 {
		return damaged(file)
	}
	return nil
}

func damaged(file string) error {
	return fault.New(fault.SetupFailed, "%s is damaged", file).WithHint("the files that it describes lie beside it; take what you need, and remove its folder")
}
