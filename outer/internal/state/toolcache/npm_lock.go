//go:build linux

package toolcache

import (
	"crypto/sha512"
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
)

// lockedNpmAction narrows npmAction to the tarballs that the folders' lock files
// name; npm finds those by digest, without its index. The files are untrusted,
// but can only choose among what npmAction would mirror anyway.
func lockedNpmAction(folders []string) func(string, bool) action {
	wanted := sync.OnceValue(func() map[string]bool { // Not read while the stamp is unchanged.
		names := map[string]bool{}
		for _, folder := range folders {
			addTarballs(names, readRegular(folder+"/"+npmLock, syscall.O_NOFOLLOW, maxNpmLock))
		}
		return names
	})
	return func(name string, isDir bool) action {
		if !wanted()[name] {
			return skip
		}
		return npmAction(name, isDir)
	}
}

// addTarballs adds the path of each digest in lock, and of the folders above it.
func addTarballs(names map[string]bool, lock string) {
	for rest := range strings.SplitSeq(lock, "sha512-") {
		encoded, _, _ := strings.Cut(rest, `"`)
		digest, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || len(digest) != sha512.Size {
			continue
		}
		sum := hex.EncodeToString(digest)
		for name := path.Join("_cacache/content-v2/sha512", sum[:2], sum[2:4], sum[4:]); name != "."; name = path.Dir(name) {
			names[name] = true
		}
	}
}
