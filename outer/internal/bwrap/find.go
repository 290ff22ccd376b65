//go:build linux

// Package bwrap finds a bubblewrap that can be trusted, words a plan as its
// command line, starts it, and says why it failed.
package bwrap

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/bwrap/install"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/fault"
)

// bundledSHA256 is the digest of the bundled copy, set by the linker.
// Without one, no bundled copy is ever used.
var bundledSHA256 string

const bundledName = "airlock-resources/bwrap"

// Binary is a bubblewrap that no sandbox could have written.
type Binary struct {
	Path string
	// Legacy says that it cannot bind by descriptor.
	Legacy bool
	// bundled is the verified file, which is run by descriptor.
	bundled *os.File
	// memo is the file that remembers its features.
	memo string
	// usage is its answer to --help, once it has been asked.
	usage string
}

// Search says where to look.
type Search struct {
	Chosen  string                  // --bwrap
	Beside  []string                // the folders of Airlock's binaries
	Tainted func(hostfs.Entry) bool // whether a sandbox may have written it
}

// Find returns the chosen bubblewrap, else the system's, else the bundled one.
func Find(search Search) (*Binary, error) {
	if search.Chosen != "" {
		return chosen(search)
	}
	var distrusted []string
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("PATH"), install.DefaultPath)) {
		name := dir + "/bwrap"
		if !path.IsAbs(dir) || unix.Access(name, unix.X_OK) != nil {
			continue
		}
		if found, err := search.trusted(name); found != nil || err != nil {
			return found, err
		}
		distrusted = append(distrusted, name)
	}
	if bundledSHA256 != "" {
		for _, dir := range search.Beside {
			if entry, err := hostfs.Lookup(path.Join(dir, bundledName)); err != nil {
				return nil, hostfs.Unreadable(entry.Path, err)
			} else if entry.Exists {
				return bundled(entry.Path)
			}
		}
	}
	return nil, missing(search, distrusted)
}

// trusted returns the program at name, or nil if a sandbox could have written it.
func (s Search) trusted(name string) (*Binary, error) {
	var look hostfs.Reader
	entry := look.Lookup(name)
	if !entry.IsRegular() || s.Tainted(entry) || changeable(&look, entry) || look.Err() != nil {
		return nil, look.Err()
	}
	return &Binary{Path: entry.Path}, nil
}

func chosen(search Search) (*Binary, error) {
	entry, err := hostfs.Lookup(search.Chosen)
	if err == nil {
		err = unix.Access(entry.Path, unix.X_OK)
	}
	const hint = "give --bwrap the path of an executable bubblewrap, or leave the flag out"
	switch {
	case err != nil:
		return nil, Unusable(search.Chosen, err.Error()).WithHint(hint)
	case !entry.IsRegular():
		return nil, Unusable(search.Chosen, "it is not a file").WithHint(hint)
	case search.Tainted(entry):
		return nil, Unusable(search.Chosen, "it lies where a sandbox can write").WithHint("keep it outside the workspace and the writable grants")
	default:
		return &Binary{Path: entry.Path}, nil
	}
}

// changeable reports whether an ordinary caller could have changed the entry or
// the way to it, as any earlier sandbox of theirs then could have.
func changeable(look *hostfs.Reader, entry hostfs.Entry) bool {
	return os.Geteuid() != 0 && slices.ContainsFunc(append(entry.Links, entry.Path), func(name string) bool {
		for ; ; name = path.Dir(name) {
			step := look.Lstat(name)
			// In a sticky folder only its owner can replace an entry; a link's mode means nothing.
			open := step.Mode&unix.S_ISVTX == 0 && step.Mode&unix.S_IFMT != unix.S_IFLNK && unix.Access(name, unix.W_OK) == nil
			if step.Mine() || open || name == "/" {
				return step.Mine() || open
			}
		}
	})
}

func bundled(name string) (*Binary, error) {
	file, err := hostfs.OpenRegular(name)
	if err != nil {
		return nil, Unusable(name, err.Error())
	}
	b := &Binary{Path: name, bundled: file}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	if digest := hex.EncodeToString(hash.Sum(nil)); err == nil && !strings.EqualFold(digest, bundledSHA256) {
		err = fmt.Errorf("its SHA-256 digest is %s, not %s", digest, bundledSHA256)
	}
	if err != nil {
		b.Close()
		return nil, Unusable(name, err.Error()).WithHint("reinstall Airlock, or install the system's bubblewrap")
	}
	return b, nil
}

// Close releases a bundled copy.
func (b *Binary) Close() { _ = b.bundled.Close() }

// Unusable is the refusal of the bubblewrap at name.
func Unusable(name, cause string) *fault.Error {
	return fault.New(fault.BwrapUnusable, "cannot use the bubblewrap at %s: %s", name, cause).
		WithHint("check this host's load and limits (uptime, ulimit -a) and try again, or name another with --bwrap")
}
