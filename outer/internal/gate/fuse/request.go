//go:build linux

package fuse

import (
	"bytes"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// exchange is a request that is being read, and its answer that is being written.
type exchange struct {
	unread []byte
	answer []byte // with room for maxWrite more
}

// take reads the next field. The kernel sends none short, and such a one would end in zeros.
func take[T any](x *exchange) (field T) {
	x.unread = x.unread[copy(bytesOf(&field), x.unread):]
	return field
}

func (x *exchange) takeName() string {
	name, rest, _ := bytes.Cut(x.unread, []byte{0})
	x.unread = rest
	return string(name)
}

func put[T any](x *exchange, field T) { x.answer = append(x.answer, bytesOf(&field)...) }

// respond carries out a request, and returns its answer in buffer, or nil if it takes none.
func respond(fs FileSystem, request []byte, buffer *message) []byte {
	var header answerHeader
	size := len(bytesOf(&header))
	x := exchange{unread: request, answer: buffer[:size]}
	in := take[requestHeader](&x)
	err := x.call(fs, in)
	if in.opcode == opForget || in.opcode == opBatchForget || in.opcode == opInterrupt {
		return nil
	} else if errno, ok := errors.AsType[unix.Errno](err); ok {
		header.errno, x.answer = -int32(errno), x.answer[:size]
	} else if err != nil {
		header.errno, x.answer = -int32(unix.EIO), x.answer[:size]
	}
	header.length, header.unique = uint32(len(x.answer)), in.unique
	copy(x.answer, bytesOf(&header))
	return x.answer
}

func (x *exchange) call(fs FileSystem, in requestHeader) (err error) {
	defer func() { // A command chooses the requests, and must not end a program that serves other sandboxes.
		if recover() != nil {
			err = unix.EIO
		}
	}()
	switch in.opcode {
	case opInit:
		return x.greet(take[initIn](x))
	case opInterrupt: // No call waits for long.
	case opForget:
		fs.Forget(in.node, take[uint64](x))
	case opBatchForget:
		for range take[word](x).value {
			one := take[forgetIn](x)
			fs.Forget(one.node, one.lookups)
		}

	case opLookup:
		return x.putEntry(fs.Lookup(in.node, x.takeName()))
	case opGetAttr:
		return x.putAttr(fs.GetAttr(in.node))
	case opSetAttr:
		return x.putAttr(fs.SetAttr(in.node, new(take[Change](x))))
	case opAccess:
		return fs.Access(in.node, take[word](x).value)
	case opReadlink:
		target, err := fs.Readlink(in.node)
		x.answer = append(x.answer, target...)
		return err
	case opStatfs:
		return x.putStatfs(fs.Statfs(in.node))

	case opMkdir:
		mode := take[word](x).value
		return x.putEntry(fs.Mkdir(in.node, x.takeName(), mode))
	case opSymlink:
		return x.putEntry(fs.Symlink(in.node, x.takeName(), x.takeName()))
	case opLink, opMknod: // As on a filesystem without hard links, where git renames instead.
		return unix.EPERM
	case opUnlink:
		return fs.Unlink(in.node, x.takeName(), in.pid)
	case opRmdir:
		return fs.Rmdir(in.node, x.takeName())
	case opRename:
		newFolder := take[NodeID](x)
		return fs.Rename(in.node, x.takeName(), newFolder, x.takeName(), 0)
	case opRename2:
		newFolder, flags := take[NodeID](x), take[word](x).value
		return fs.Rename(in.node, x.takeName(), newFolder, x.takeName(), flags)

	case opCreate:
		how := take[createIn](x)
		entry, opened, err := fs.Create(in.node, x.takeName(), int(how.flags), how.mode)
		put(x, entry)
		return x.putOpened(opened, err)
	case opOpen:
		return x.putOpened(fs.Open(in.node, int(take[word](x).value)))
	case opRead:
		part, end := take[transferIn](x), len(x.answer)
		n, err := fs.Read(part.handle, x.answer[end:end+int(part.size)], part.offset)
		x.answer = x.answer[:end+max(n, 0)]
		return err
	case opWrite:
		part := take[transferIn](x)
		put(x, word{value: uint32(len(x.unread))})
		return fs.Write(part.handle, x.unread, part.offset)
	case opFlush:
		return fs.Flush(take[Handle](x))
	case opFsync:
		return fs.Fsync(take[Handle](x))

	case opOpenDir:
		return x.putOpened(fs.OpenDir(in.node))
	case opReadDir:
		part := take[transferIn](x)
		x.putListing(fs.ReadDir(part.handle), part)
	case opRelease, opReleaseDir:
		fs.Release(take[Handle](x))
	default:
		return unix.ENOSYS
	}
	return nil
}

func (x *exchange) greet(kernel initIn) error {
	if kernel.major != majorVersion || kernel.minor < minorVersion {
		return unix.EPROTO
	}
	features := kernel.features & (asyncRead | atomicTruncate | bigWrites | parallelDirOps | maxPages)
	put(x, initOut{
		initIn:        initIn{majorVersion, minorVersion, kernel.maxReadahead, features},
		maxBackground: 16, congestionThreshold: 12, maxWrite: maxWrite, maxPages: uint16(maxWrite / os.Getpagesize()),
	})
	return nil
}

// These put the result of a call, and pass on its error.

func (x *exchange) putEntry(entry Entry, err error) error    { put(x, entry); return err }
func (x *exchange) putAttr(attr TimedAttr, err error) error  { put(x, attr); return err }
func (x *exchange) putOpened(opened Opened, err error) error { put(x, opened); return err }

func (x *exchange) putStatfs(st unix.Statfs_t, err error) error {
	put(x, statfsOut{
		blocks: st.Blocks, freeBlocks: st.Bfree, availableBlocks: st.Bavail, files: st.Files, freeFiles: st.Ffree,
		blockSize: uint32(st.Bsize), maxName: uint32(st.Namelen), fragmentSize: uint32(st.Frsize),
	})
	return err
}

// putListing puts as many entries as fit. An offset is an index.
func (x *exchange) putListing(entries []DirEntry, part transferIn) {
	const unknownInode, alignment = 1<<32 - 1, 8
	limit := len(x.answer) + int(part.size)
	for i := uint64(part.offset); i < uint64(len(entries)); i++ {
		name, before := entries[i].Name, x.answer
		put(x, direntOut{ino: unknownInode, next: i + 1, nameLength: uint32(len(name)), kind: entries[i].Mode >> 12})
		x.answer = append(append(x.answer, name...), make([]byte, -len(name)&(alignment-1))...)
		if len(x.answer) > limit {
			x.answer = before
			return
		}
	}
}
