//go:build linux

package toolcache

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/airlock/airlock/shared/fault"
)

const (
	// stateDir holds the stamps, and files on their way into place.
	stateDir   = ".seed"
	stagingDir = stateDir + "/staging"
	trashDir   = stateDir + "/trash"

	lockTimeout = 20 * time.Second
	lockRetry   = 20 * time.Millisecond
)

// Seed mirrors the host's cache of each tool that the folders (the workspace
// and the start folder) or argv suggest, unless the mirror is up to date.
// A failure only costs downloads, so it is a warning. When ctx ends it
// stops, and the next call goes on from there.
func (c Cache) Seed(ctx context.Context, progress *Progress, folders []string, argv []string) (warnings []string) {
	if err := c.linkCargoConfig(folders); err != nil {
		warnings = append(warnings, fmt.Sprintf("cargo will not see your settings (`airlock clean` may help): %v", err))
	}
	cmd := command{folders: slices.Compact(slices.Clone(folders)), argv: argv, words: wordsOf(argv)}
	for _, s := range [...]source{c.goSource(cmd), c.npmSource(cmd), c.pipSource(cmd), c.uvSource(cmd), c.cargoSource(cmd)} {
		if s.host == "" {
			continue
		}
		progress.begin(s.name)
		if err := c.refresh(ctx, progress, s); ctx.Err() != nil {
			break
		} else if err != nil {
			warnings = append(warnings, fmt.Sprintf("part of the host's %s cache is not available: %v", s.name, err))
		}
	}
	return warnings
}

// stamp is a hash of the state of a host cache. It is empty if there is no cache.
func (c Cache) stamp(s source) string {
	if _, err := os.Stat(s.host); err != nil {
		return ""
	}
	state := []byte(s.host)
	for _, pattern := range s.watch {
		folders, _ := fs.Glob(os.DirFS(s.host), pattern) // Only a malformed pattern fails.
		for _, folder := range folders {
			if info, err := os.Stat(s.host + "/" + folder); err == nil {
				state = strconv.AppendInt(append(state, 0), info.ModTime().UnixNano(), 10)
			}
		}
	}
	state = append(state, strings.Join(c.hiddenAround(s.host), "")...)
	for _, file := range s.project {
		state = strconv.AppendInt(append(state, 0), file.ModTime().UnixNano(), 10)
	}
	if s.daily {
		state = time.Now().UTC().AppendFormat(state, time.DateOnly)
	}
	sum := fnv.New64a()
	sum.Write(state)
	return strconv.FormatUint(sum.Sum64(), 16)
}

// refresh mirrors s unless that was last completed under the same stamp. The
// stamp is kept as a symlink's target, which can be read without opening anything.
func (c Cache) refresh(ctx context.Context, progress *Progress, s source) error {
	stampName, stamp := s.stampName(), c.stamp(s)
	private, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer private.Close()
	upToDate := func() bool {
		last, _ := private.Readlink(stampName) // Empty, like the stamp of a missing cache.
		return last == stamp
	}
	if upToDate() {
		return nil
	}

	// Not the cache itself, on which every running sandbox holds a lock against `airlock clean`.
	if err := private.MkdirAll(stateDir, 0o700); err != nil {
		return err
	}
	lock, err := private.OpenFile(stateDir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer lock.Close()
	locked := waitForLock(lock, func() bool { return ctx.Err() != nil || upToDate() })
	if ctx.Err() != nil || upToDate() {
		return ctx.Err()
	}
	if locked {
		// What a killed run left does no harm if it stays. The rename keeps a
		// run without the lock from putting a half-removed folder in place.
		_ = private.Rename(stagingDir, trashDir)
		_ = private.RemoveAll(trashDir)
	}
	if err := private.MkdirAll(stagingDir, 0o700); err != nil {
		return err
	}

	err = c.mirrorSource(ctx, progress, private, s)
	if ctx.Err() != nil || fault.IsDiskFull(err) {
		return err
	}
	// Any other failure is stamped too, or every later run would repeat the failing work.
	if stamp == "" {
		return errors.Join(err, ignore(private.Remove(stampName), fs.ErrNotExist))
	}
	return errors.Join(err, private.MkdirAll(path.Dir(stampName), 0o700), replaceLink(private, stamp, stampName))
}

// waitForLock saves parallel runs from all doing the same work. Correctness does
// not depend on it, so it gives up in the end: a sandbox can hold the lock too.
func waitForLock(lock *os.File, giveUp func() bool) (held bool) {
	for deadline := time.Now().Add(lockTimeout); ; time.Sleep(lockRetry) {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) || giveUp() || time.Now().After(deadline) {
			return err == nil
		}
	}
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// Progress says how far Seed has come. It may be read while Seed runs.
type Progress struct {
	source  atomic.Pointer[string]
	entries atomic.Int64
}

func (p *Progress) begin(source string) {
	p.entries.Store(0)
	p.source.Store(&source)
}

func (p *Progress) String() string {
	switch source, entries := p.source.Load(), p.entries.Load(); {
	case source == nil:
		return "preparing the private caches"
	case entries == 0:
		return fmt.Sprintf("waiting to prepare the private %s cache", *source)
	default:
		return fmt.Sprintf("preparing the private %s cache: %d entries so far", *source, entries)
	}
}
