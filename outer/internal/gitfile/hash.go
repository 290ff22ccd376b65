// Package gitfile parses and verifies the files of a git folder. It is pure,
// and all that it is given may be hostile.
package gitfile

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strings"
)

// Hash is a repository's hash function. Its value is the size of a sum in bytes.
type Hash int

// The hash functions.
const (
	SHA1   Hash = sha1.Size
	SHA256 Hash = sha256.Size
)

func (h Hash) size() int { return int(h) }

// New starts a digest.
func (h Hash) New() hash.Hash {
	if h == SHA256 {
		return sha256.New()
	}
	return sha1.New()
}

// Sum hashes data.
func (h Hash) Sum(data []byte) ID {
	sum := h.New()
	sum.Write(data)
	return ID(sum.Sum(nil))
}

// Trailer returns the sum with which a file ends, if it is that of all the rest.
func (h Hash) Trailer(data []byte) (ID, bool) {
	end := len(data) - h.size()
	if end < 0 {
		return "", false
	}
	return ID(data[end:]), h.Sum(data[:end]) == ID(data[end:])
}

// ID is the name of an object, as raw bytes.
type ID string

// ParseID reads an ID in lower-case hexadecimal.
func (h Hash) ParseID(text string) (ID, bool) {
	raw, err := hex.DecodeString(text)
	return ID(raw), err == nil && len(raw) == h.size() && strings.ToLower(text) == text
}

func (id ID) String() string { return hex.EncodeToString([]byte(id)) }

// IsZero reports whether id names no object.
func (id ID) IsZero() bool { return allZero(string(id)) }
