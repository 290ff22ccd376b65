//go:build linux

package draft

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

const bufferSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([2 * bufferSize]byte) }}

// Sum reads all of a content that is for the given host path, and returns its digest. For git's
// index that covers only what is staged, since every `git status` may rewrite the rest.
func Sum(hostPath string, content io.Reader) (string, error) {
	sum := sha256.New()
	if isIndex(hostPath) {
		index, err := io.ReadAll(io.LimitReader(content, gitfile.MaxIndex))
		if err != nil {
			return "", err
		}
		sum.Write(staged(index))
	}
	buffer := buffers.Get().(*[2 * bufferSize]byte)
	defer buffers.Put(buffer)
	_, err := io.CopyBuffer(sum, struct{ io.Reader }{content}, buffer[:]) // A file's own WriteTo would allocate.
	return hex.EncodeToString(sum.Sum(nil)), err
}

func isIndex(hostPath string) bool {
	return path.Base(hostPath) == "index" && strings.Contains(hostPath, ".git/")
}

// staged returns the mode, object, flags and name of each entry, or else the index as it is.
func staged(index []byte) []byte {
	for _, hash := range []gitfile.Hash{gitfile.SHA1, gitfile.SHA256} {
		var entries []byte
		parsed, err := gitfile.ParseIndex(index, hash, func(entry gitfile.Entry) {
			const mode, extended = 24, 0x40
			raw, end := index[entry.Offset:], gitfile.StatSize+int(hash)+2
			if raw[end-2]&extended != 0 {
				end += 2
			}
			entries = append(append(append(entries, raw[mode:mode+4]...), raw[gitfile.StatSize:end]...), entry.Name+"\x00"...)
		})
		if err == nil && parsed.Shared == "" {
			return entries
		}
	}
	return index
}

// SumAs is Sum for one of the tree's files.
func (t *Tree) SumAs(name, hostPath string) (string, error) {
	content, err := t.Content(name)
	if err != nil {
		return "", err
	}
	defer content.Close()
	return Sum(hostPath, content)
}

// sameBytes compares what two trees have at one name.
func sameBytes(one, other *Tree, name string) (bool, error) {
	a, err := one.Content(name)
	if err != nil {
		return false, err
	}
	defer a.Close()
	b, err := other.Content(name)
	if err != nil {
		return false, err
	}
	defer b.Close()
	buffer := buffers.Get().(*[2 * bufferSize]byte)
	defer buffers.Put(buffer)
	for {
		left, errA := readSome(a, buffer[:bufferSize])
		right, errB := readSome(b, buffer[bufferSize:])
		if same, err := bytes.Equal(left, right), cmp.Or(errA, errB); err != nil || !same || len(left) < bufferSize {
			return same, err
		}
	}
}

func readSome(r io.Reader, buffer []byte) ([]byte, error) {
	n, err := io.ReadFull(r, buffer)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		err = nil
	}
	return buffer[:n], err
}
