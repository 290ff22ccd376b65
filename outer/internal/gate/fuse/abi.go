//go:build linux

package fuse

import "unsafe"

// The kernel's numbers and layouts, from <linux/fuse.h>. Every kernel that has the mounter speaks this version.
const (
	majorVersion = 7
	minorVersion = 28
)

type opcode uint32

const (
	opLookup      opcode = 1
	opForget      opcode = 2
	opGetAttr     opcode = 3
	opSetAttr     opcode = 4
	opReadlink    opcode = 5
	opSymlink     opcode = 6
	opMknod       opcode = 8
	opMkdir       opcode = 9
	opUnlink      opcode = 10
	opRmdir       opcode = 11
	opRename      opcode = 12
	opLink        opcode = 13
	opOpen        opcode = 14
	opRead        opcode = 15
	opWrite       opcode = 16
	opStatfs      opcode = 17
	opRelease     opcode = 18
	opFsync       opcode = 20
	opFlush       opcode = 25
	opInit        opcode = 26
	opOpenDir     opcode = 27
	opReadDir     opcode = 28
	opReleaseDir  opcode = 29
	opAccess      opcode = 34
	opCreate      opcode = 35
	opInterrupt   opcode = 36
	opBatchForget opcode = 42
	opRename2     opcode = 45
)

// The features that the server asks for.
const (
	asyncRead      = 1 << 0
	atomicTruncate = 1 << 3 // O_TRUNC comes with the open
	bigWrites      = 1 << 5
	parallelDirOps = 1 << 18
	maxPages       = 1 << 22
)

// NodeID names an inode that the kernel knows.
type NodeID uint64

// Root is the top folder's.
const Root NodeID = 1

// Handle names an open file or folder.
type Handle uint64

// Attr is what stat gives.
type Attr struct {
	Ino, Size, Blocks               uint64
	Atime, Mtime, Ctime             uint64
	AtimeNsec, MtimeNsec, CtimeNsec uint32
	Mode, Nlink, UID, GID           uint32
	_                               uint32 // rdev
	BlockSize                       uint32
	_                               uint32
}

// Entry is what a name leads to. The kernel may keep the name and the attributes for that many seconds.
type Entry struct {
	Node                     NodeID
	_                        uint64 // the generation
	NameSeconds, AttrSeconds uint64
	_                        [2]uint32
	Attr                     Attr
}

// TimedAttr are attributes that the kernel may keep for that many seconds.
type TimedAttr struct {
	Seconds uint64
	_       [2]uint32
	Attr    Attr
}

// Opened is an open file or folder.
type Opened struct {
	Handle Handle
	Flags  OpenFlags
	_      uint32
}

// OpenFlags say how the kernel is to treat an open file.
type OpenFlags uint32

// The flags of an open file.
const (
	DirectIO  OpenFlags = 1 << 0
	KeepCache OpenFlags = 1 << 1
	NoFlush   OpenFlags = 1 << 5
)

// Change is a change of attributes. Only the fields that Given names count.
type Change struct {
	Given                Fields
	_                    uint32
	Handle               Handle
	Size                 uint64
	_                    uint64 // the lock owner
	Atime, Mtime         uint64
	_                    uint64 // ctime
	AtimeNsec, MtimeNsec uint32
	_                    uint32
	Mode                 uint32
	_                    uint32
	UID, GID             uint32
	_                    uint32
}

// Fields is a set of a Change's fields.
type Fields uint32

// The fields of a Change.
const (
	FieldMode Fields = 1 << iota
	FieldUID
	FieldGID
	FieldSize
	FieldAtime
	FieldMtime
	FieldHandle
	FieldAtimeNow
	FieldMtimeNow
)

// Has reports whether any of the fields is given.
func (c *Change) Has(fields Fields) bool { return c.Given&fields != 0 }

type (
	requestHeader struct {
		_      uint32 // the length
		opcode opcode
		unique uint64
		node   NodeID
		_      [2]uint32 // uid and gid
		pid    uint32
		_      uint32
	}
	answerHeader struct {
		length uint32
		errno  int32 // negative
		unique uint64
	}
	initIn  struct{ major, minor, maxReadahead, features uint32 }
	initOut struct {
		initIn
		maxBackground, congestionThreshold uint16
		maxWrite                           uint32
		_                                  uint32
		maxPages                           uint16
		_                                  [34]byte
	}
	// word is the start of most short requests: a mode, flags, a mask or a count.
	word struct{ value, _ uint32 }

	createIn struct{ flags, mode, _, _ uint32 }
	forgetIn struct {
		node    NodeID
		lookups uint64
	}
	// transferIn is that of a read, a write and a listing.
	transferIn struct {
		handle Handle
		offset int64
		size   uint32
		_      [5]uint32
	}
	direntOut struct {
		ino, next        uint64
		nameLength, kind uint32
	}
	statfsOut struct {
		blocks, freeBlocks, availableBlocks, files, freeFiles uint64
		blockSize, maxName, fragmentSize                      uint32
		_                                                     [7]uint32
	}
)

// bytesOf is for the types above, none of which holds a pointer. A commit takes
// hundreds of requests, for which encoding/binary's reflection is too slow.
func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}
