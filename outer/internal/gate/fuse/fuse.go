//go:build linux

// Package fuse speaks the part of the FUSE protocol that the gate needs. It decides nothing.
//
// go-fuse would do, but for its work in init: every start of airlock would pay for that, gate or not.
package fuse

import "golang.org/x/sys/unix"

// FileSystem has no hard links, devices, sockets, locks or extended attributes.
// Any goroutine may call it. An error that is no errno reaches the caller as EIO.
type FileSystem interface {
	// Lookup, like each call that returns an Entry, counts as one of the lookups that Forget takes back.
	Lookup(folder NodeID, name string) (Entry, error)
	Forget(node NodeID, lookups uint64)
	GetAttr(NodeID) (TimedAttr, error)
	SetAttr(NodeID, *Change) (TimedAttr, error)
	Access(node NodeID, mask uint32) error
	Readlink(NodeID) (string, error)
	Statfs(NodeID) (unix.Statfs_t, error)

	Mkdir(folder NodeID, name string, mode uint32) (Entry, error)
	Symlink(folder NodeID, name, target string) (Entry, error)
	Unlink(folder NodeID, name string, pid uint32) error
	Rmdir(folder NodeID, name string) error
	Rename(folder NodeID, name string, newFolder NodeID, newName string, flags uint32) error

	Create(folder NodeID, name string, flags int, mode uint32) (Entry, Opened, error)
	Open(node NodeID, flags int) (Opened, error)
	Read(file Handle, into []byte, offset int64) (int, error)
	Write(file Handle, data []byte, offset int64) error
	Flush(Handle) error
	Fsync(Handle) error

	OpenDir(NodeID) (Opened, error)
	// ReadDir returns the same for as long as the folder is open.
	ReadDir(Handle) []DirEntry
	// Release closes a file or a folder.
	Release(Handle)
}

// DirEntry is an entry of a folder.
type DirEntry struct {
	Name string
	Mode uint32 // its type bits, or zero if they are not known
}
