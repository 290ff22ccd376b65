//go:build linux

package filter

import "golang.org/x/sys/unix"

// The type bytes of the filesystems' ioctl numbers.
const (
	btrfsType    = 0x94
	bcachefsType = 0xbc
)

// harmlessBtrfs reach no further than the files that they are given.
// Some began in btrfs and now serve every filesystem.
var harmlessBtrfs = []uint32{
	unix.FICLONE,
	unix.FICLONERANGE,
	unix.FIDEDUPERANGE,
	0x81009431, // FS_IOC_GETFSLABEL
	0x00009408, // BTRFS_IOC_SYNC
	0x5000940e, // BTRFS_IOC_SUBVOL_CREATE
	0x50009418, // BTRFS_IOC_SUBVOL_CREATE_V2
	0x80089419, // BTRFS_IOC_SUBVOL_GETFLAGS
	0x81f8943c, // BTRFS_IOC_GET_SUBVOL_INFO
	0xd0009412, // BTRFS_IOC_INO_LOOKUP, which without a capability gives only the subvolume's id
	0xc0109414, // BTRFS_IOC_SPACE_INFO
	0x8400941f, // BTRFS_IOC_FS_INFO
	0xd000941e, // BTRFS_IOC_DEV_INFO
	0x80189439, // BTRFS_IOC_GET_FEATURES
}

// subvolumeRules refuse the ioctls that work on whole subvolumes, beneath the
// mounts: a snapshot of the home shows its hidden files, and a subvolume can be
// listed or destroyed by its id. Both filesystems keep adding such calls, so
// the harmless ones are listed.
func subvolumeRules() []rule {
	return []rule{
		when(refuse, "ioctl", append(ioctlType(btrfsType), isNot(1, harmlessBtrfs...))...),
		when(refuse, "ioctl", ioctlType(bcachefsType)...),
	}
}

// ioctlType tests the type byte bit by bit, since the assembler cannot mask.
func ioctlType(kind uint32) []test {
	const shift, mask = 8, 0xff00
	tests := []test{noBit(1, mask&^(kind<<shift))}
	for bits := kind << shift; bits != 0; bits &= bits - 1 {
		tests = append(tests, anyBit(1, bits&-bits))
	}
	return tests
}
