//go:build linux

package selftest

import (
	"encoding/binary"
	"errors"
	"os"
	"path"
)

// makeRepositories makes work/ a repository, inside another, with each kind of
// thing that git reads. It needs no git.
func (c *canaries) makeRepositories() (err error) {
	for name, content := range map[string]string{
		".git/HEAD":                  "",
		".git/config":                "[core]\nhooksPath = work/outer-hooks\n",
		"plain/file":                 "",
		"work/.git/HEAD":             "",
		"work/.git/config":           "[include]\npath = ../included\n[core]\nhooksPath = hooks\n",
		"work/.git/index":            indexWithSubmodule("submodule"),
		"work/.git/hooks/pre-commit": "",
		"work/child/.git/HEAD":       "",
		"work/included":              "",
		"work/submodule/.keep":       "",
	} {
		err = errors.Join(err, os.MkdirAll(path.Dir(c.path(name)), 0o700), os.WriteFile(c.path(name), []byte(content), 0o600))
	}
	return err
}

// indexWithSubmodule returns an index of version 2 whose one entry is a gitlink.
func indexWithSubmodule(name string) string {
	const header, mode, flags, checksum = "DIRC\x00\x00\x00\x02\x00\x00\x00\x01", 24, 60, 20
	entry := make([]byte, (flags+2+len(name)+8)&^7)
	binary.BigEndian.PutUint32(entry[mode:], 0o160000)
	binary.BigEndian.PutUint16(entry[flags:], uint16(len(name)))
	copy(entry[flags+2:], name)
	return header + string(entry) + string(make([]byte, checksum))
}
