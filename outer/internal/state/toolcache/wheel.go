//go:build linux

package toolcache

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"path"
)

// maxWheelEntries keeps a huge uv cache from costing each workspace gigabytes
// in links. uv fetches again a wheel that is left out.
const maxWheelEntries = 100_000

// addWheel links each file of one of uv's unpacked wheels, because uv cannot
// install from a linked folder. It would install half a wheel without an error,
// so the links are made in the staging folder and moved at once.
func (m *mirror) addWheel(parent folder, onHost fs.FileInfo) (err error) {
	if m.wheelEntries > maxWheelEntries {
		return fmt.Errorf("only the newest wheels, up to %d files, are offered at a time", maxWheelEntries)
	}
	f := folder{name: path.Join(parent.name, onHost.Name()), depth: parent.depth + 1}
	if f.host, err = openListed(parent.host, onHost); err != nil {
		return err
	}
	defer f.host.Close()
	if _, err := f.host.Lstat("pyvenv.cfg"); err == nil {
		return nil // Not a wheel but an environment, which cannot be moved.
	}

	staged := stagingDir + "/" + rand.Text()
	if err := m.top.Mkdir(staged, 0o700); err != nil {
		return err
	}
	if f.private, err = openFolder(m.top, staged); err != nil {
		return err
	}
	defer f.private.Close()

	entries, missed := m.entries, m.missed
	m.recordError(m.walk(f, true))
	m.wheelEntries += m.entries - entries
	if m.missed > missed {
		return nil // The cause is recorded, and the next seeding clears the rest away.
	}
	return m.top.Rename(staged, path.Join(m.private, f.name))
}

// pruneWheel removes a wheel that the host no longer has, unless the sandbox unpacked it itself.
func (m *mirror) pruneWheel(parent folder, inPrivate fs.FileInfo) error {
	pruned := m.pruned
	if err := m.enter(parent, nil, inPrivate); m.pruned == pruned {
		return err
	}
	return parent.private.RemoveAll(inPrivate.Name())
}
