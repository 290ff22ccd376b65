//go:build linux

// Package state keeps Airlock's own files, which every sandbox has hidden.
//
//	bwrap/         what each bubblewrap binary supports
//	caches/        one folder of tool caches for each workspace
//	git/           what was derived from git's large files
//	layers/        one store of private writes for each workspace
//	masks/         what is mounted over hidden and redacted paths
//	placeholders/  which runs hold placeholders, in case they are killed
//	registries/    the hosts that each package manager has named
//	sandboxes/     the sandboxes that stay up
//	trash/         what upkeep has yet to remove
//	upkeep         a file whose time is that of the last upkeep
//	writable-*     one record for each folder that a sandbox could write
package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/fault"
)

// Dir is the canonical path of the state folder.
type Dir string

// Places returns where the state may be, in order of preference.
func Places(c caller.Caller) []string {
	var places []string
	if cache := c.Path("XDG_CACHE_HOME"); cache != "" {
		places = append(places, path.Join(cache, "airlock"))
	}
	if home := c.Home(); home != "" {
		places = append(places, path.Join(home, ".cache/airlock"))
	}
	return append(places, "/tmp/airlock-"+strconv.Itoa(os.Geteuid()))
}

// Find returns the first place that is, or can become, this user's alone.
// It creates the folder only if create is set.
func Find(c caller.Caller, create bool) (Dir, error) {
	var failure error
	for _, place := range Places(c) {
		dir, err := Claim(place, create)
		if err == nil {
			return dir, nil
		}
		failure = errors.Join(failure, &os.PathError{Op: "cannot use", Path: place, Err: err})
	}
	return "", fault.New(fault.SetupFailed, "there is no folder for Airlock's state: %v", failure).
		WithHint("set XDG_CACHE_HOME to a folder of your own").WithCause(failure)
}

// Claim returns the canonical path of a folder that is, or can become, this user's alone.
func Claim(place string, create bool) (Dir, error) {
	parent, err := hostfs.Lookup(path.Dir(place))
	if err != nil {
		return "", err
	}
	dir := path.Join(parent.Path, path.Base(place))
	entry, err := hostfs.Lstat(dir)
	if err == nil && !entry.Exists {
		if err = mayCreate(dir); err != nil || !create {
			return Dir(dir), err
		}
		if err = os.MkdirAll(dir, 0o700); err == nil {
			entry, err = hostfs.Lstat(dir)
		}
	}
	switch {
	case err != nil:
		return "", err
	case !entry.IsDir() || !entry.Mine() || entry.Mode&0o022 != 0:
		return "", errors.New("it is not a folder that only this user can change")
	default:
		return Dir(dir), unix.Access(dir, unix.W_OK)
	}
}

// mayCreate keeps root, under sudo, from leaving its folders in a user's home.
func mayCreate(dir string) error {
	for {
		dir = path.Dir(dir)
		entry, err := hostfs.Lstat(dir)
		switch {
		case err != nil:
			return err
		case !entry.Exists:
		case dir == "/", !entry.Mine() && entry.Mode&unix.S_ISVTX == 0:
			return unix.EACCES
		default:
			return unix.Access(dir, unix.W_OK)
		}
	}
}

// Bwrap is the folder of remembered bubblewrap features.
func (d Dir) Bwrap() string { return string(d) + "/bwrap" }

// Placeholders is the folder of the placeholders' journals.
func (d Dir) Placeholders() string { return string(d) + "/placeholders" }

// Registries is the folder of remembered answers for --allow-registry.
func (d Dir) Registries() string { return string(d) + "/registries" }

// Sandboxes is the folder of the sandboxes that stay up.
func (d Dir) Sandboxes() string { return string(d) + "/sandboxes" }

// Caches is the folder of every workspace's Cache.
func (d Dir) Caches() string { return string(d) + "/caches" }

// Layers is the folder of every workspace's Layer.
func (d Dir) Layers() string { return string(d) + "/layers" }

func (d Dir) trash() string { return string(d) + "/trash" }

// Masks is the folder of what is mounted over hidden and redacted paths.
func (d Dir) Masks() string { return string(d) + "/masks" }

// Cache is the folder of tool caches for the workspace with the given key.
func (d Dir) Cache(key string) string { return d.Caches() + "/" + Digest(key) }

// Layer is the store of private writes for the workspace with the given key.
func (d Dir) Layer(key string) string { return d.Layers() + "/" + Digest(key) }

// Digest makes a file name of a key. It resists collisions, since a sandbox can choose names that go into it.
func Digest(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}
