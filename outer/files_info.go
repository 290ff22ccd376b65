package outer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/filecmd"
)

// FileInfo describes a file. Name and Target come from the sandbox, so they are
// untrusted and may hold any bytes.
type FileInfo struct {
	Name    string      // without the folder; from Walk, the path below it
	Type    FileType    // the kind of file
	Size    int64       // in bytes
	Mode    fs.FileMode // the permission bits
	ModTime time.Time   // when the content last changed
	Target  string      // the text of a symlink
	Hidden  bool        // the policy hides the file; only Name and Type then mean anything

	Unreadable bool // a folder that Walk could not enter
}

// FileType is a kind of file.
type FileType string

// The kinds of file.
const (
	TypeFile      FileType = "file"
	TypeDirectory FileType = "directory"
	TypeSymlink   FileType = "symlink"
	TypeFIFO      FileType = "fifo"
	TypeSocket    FileType = "socket"
	TypeDevice    FileType = "device"
)

// typeOf reads Linux's st_mode, whatever this was built for.
func typeOf(mode uint32) FileType {
	switch mode & 0o170000 {
	case 0o100000:
		return TypeFile
	case 0o040000:
		return TypeDirectory
	case 0o120000:
		return TypeSymlink
	case 0o010000:
		return TypeFIFO
	case 0o140000:
		return TypeSocket
	default:
		return TypeDevice
	}
}

// MarshalJSON writes what `airlock stat --json` prints. A name or target that
// is not UTF-8, which a JSON string cannot hold, comes in base64 as well.
func (i FileInfo) MarshalJSON() ([]byte, error) {
	exact := func(text string) []byte {
		if utf8.ValidString(text) {
			return nil
		}
		return []byte(text)
	}
	return json.Marshal(struct {
		Name        string   `json:"name"`
		ExactName   []byte   `json:"name_base64,omitempty"`
		Type        FileType `json:"type"`
		Size        int64    `json:"size"`
		Mode        string   `json:"mode"`
		ModTime     string   `json:"mtime"`
		Target      string   `json:"target,omitempty"`
		ExactTarget []byte   `json:"target_base64,omitempty"`
		Hidden      bool     `json:"hidden,omitempty"`
		Unreadable  bool     `json:"unreadable,omitempty"`
	}{i.Name, exact(i.Name), i.Type, i.Size, fmt.Sprintf("%04o", uint32(i.Mode)), i.ModTime.UTC().Format(time.RFC3339Nano), i.Target, exact(i.Target), i.Hidden, i.Unreadable})
}

func decodeListing(frames io.Reader) (Tree, error) {
	tree := Tree{Entries: []FileInfo{}}
	for buf := new([filecmd.MaxFrame]byte); ; {
		body, err := filecmd.ReadFrame(frames, buf)
		if err == io.EOF {
			slices.SortFunc(tree.Entries, func(a, b FileInfo) int { return cmp.Compare(a.Name, b.Name) })
			return tree, nil
		}
		var e filecmd.Entry
		if err != nil || control.Decode(body, &e) != nil {
			return Tree{}, malformedAnswer()
		}
		if e.Truncated {
			tree.Truncated = true
			continue
		}
		tree.Entries = append(tree.Entries, FileInfo{
			Name: e.Name, Type: typeOf(e.Mode), Size: e.Size, Mode: fs.FileMode(e.Mode).Perm(),
			ModTime: time.Unix(e.Seconds, e.Nanos), Target: e.Target, Hidden: e.Hidden, Unreadable: e.Unreadable,
		})
	}
}
