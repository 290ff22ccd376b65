//go:build linux

package toolcache

import (
	"encoding/base64"
	"encoding/hex"
	"path"
	"strings"
	"sync"
	"syscall"
)

const (
	npmLock    = "package-lock.json"
	maxNpmLock = 32 << 20
	sha512Size = 64
)

// treatLocked narrows treatNpm to the tarballs that the folders' lock files
// name; npm finds those by digest, without its index. The files are hostile,
// but can only choose among what treatNpm would offer anyway.
func treatLocked(folders []string) func(string, bool) treatment {
	wanted := sync.OnceValue(func() map[string]bool { // Not read while the stamp holds.
		names := map[string]bool{}
		for _, folder := range folders {
			addTarballs(names, readRegular(folder+"/"+npmLock, syscall.O_NOFOLLOW, maxNpmLock))
		}
		return names
	})
	return func(name string, isDir bool) treatment {
		if !wanted()[name] {
			return skip
		}
		return treatNpm(name, isDir)
	}
}

// addTarballs adds the path of each digest in lock, and of the folders above it.
func addTarballs(names map[string]bool, lock string) {
	for rest := range strings.SplitSeq(lock, "sha512-") {
		encoded, _, _ := strings.Cut(rest, `"`)
		digest, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(digest) != sha512Size {
			continue
		}
		sum := hex.EncodeToString(digest)
		for name := path.Join("_cacache/content-v2/sha512", sum[:2], sum[2:4], sum[4:]); name != "."; name = path.Dir(name) {
			names[name] = true
		}
	}
}
