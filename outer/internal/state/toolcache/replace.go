//go:build linux

package toolcache

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
)

// uniqueName need not be unguessable: what is made under it is made exclusively.
func uniqueName() string {
	return strconv.FormatUint(rand.Uint64(), 36) //nolint:gosec // See above.
}

// replaceLink makes name a symlink to target in one step.
func replaceLink(private *os.Root, target, name string) error {
	staged := name + "." + uniqueName()
	if err := private.Symlink(target, staged); err != nil {
		return err
	}
	return commit(private, staged, name, nil)
}

// replaceFile makes name a file with that content in one step, so that no tool
// sees half of it, and nothing that the sandbox left under the name is opened.
func replaceFile(private *os.Root, content io.Reader, name string) error {
	staged := stagingDir + "/" + uniqueName()
	file, err := private.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return commit(private, staged, name, errors.Join(err, file.Close()))
}

// commit renames staged to name, or removes it after a failure.
func commit(private *os.Root, staged, name string, err error) error {
	if err == nil {
		err = private.Rename(staged, name)
	}
	if err != nil {
		_ = private.Remove(staged) // The first error is the one to report.
	}
	return err
}
