//go:build linux

package git

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// worthRemembering is the size from which parsing a file costs more than reading a memo.
const worthRemembering = 16 << 10

// Memo remembers what was derived from a large file for as long as the file
// stays the same, so that a start does not cost more in a large repository.
type Memo struct {
	Dir      string // in Airlock's state; if empty, nothing is remembered
	ReadOnly bool
}

// derive returns what parse makes of the file. The words hold no NUL.
func (m Memo) derive(look *hostfs.Reader, file hostfs.Entry, kind string, parse func(io.Reader) ([]string, error)) (words []string) {
	afresh := func() {
		read(look, file, func(text io.Reader) (err error) {
			words, err = parse(text)
			return err
		})
	}
	if m.Dir == "" || file.Size < worthRemembering {
		afresh()
		return words
	}

	name := m.file(kind, file.Path)
	if words, ok := recall(name, stamp(file)); ok {
		return words
	}
	settled := isSettled(file)
	if afresh(); settled && !m.ReadOnly && look.Err() == nil && stamp(look.Lstat(file.Path)) == stamp(file) {
		_ = m.remember(name, stamp(file), words) // Without it, the next run parses again.
	}
	return words
}

func (m Memo) file(kind, source string) string {
	return fmt.Sprintf("%s/%x", m.Dir, sha256.Sum256([]byte(kind+source)))
}

// stamp changes with the file's content. Its first word changes with what is derived.
func stamp(file hostfs.Entry) string {
	return fmt.Sprint("v2 ", file.ID, file.Size, file.Modified, file.Changed)
}

// isSettled reports whether another write would move the file's ctime, which
// ticks with the kernel, or on some filesystems every two seconds.
func isSettled(file hostfs.Entry) bool {
	tick := 20 * time.Millisecond
	if file.Changed%1e9 == 0 {
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, file.Changed)) > tick
}

// A memo is the words between two stamps, so that one cut short by a crash is not believed.
func recall(name, stamp string) ([]string, bool) {
	text, err := os.ReadFile(name)
	words := strings.Split(string(text), "\x00")
	if err != nil || len(words) < 2 || words[0] != stamp || words[len(words)-1] != stamp {
		return nil, false
	}
	return words[1 : len(words)-1], true
}

func (m Memo) remember(name, stamp string, words []string) error {
	if err := os.MkdirAll(m.Dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(m.Dir, "new-")
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(append(append([]string{stamp}, words...), stamp), "\x00"))
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), name)
}
