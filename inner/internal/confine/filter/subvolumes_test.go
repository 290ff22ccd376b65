//go:build linux

package filter

import (
	"slices"
	"testing"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

func TestSubvolumeIoctls(t *testing.T) {
	const high = 1 << 32
	for _, target := range []*arch.Info{arch.X86_64, arch.AARCH64} {
		run, ioctl := interpreter(t, target, mainRules(AllUnixSockets)), target.SyscallNames["ioctl"]
		for name, request := range map[string]uint64{
			"SNAP_CREATE": 0x50009401, "SNAP_CREATE_V2": 0x50009417, "SNAP_DESTROY": 0x5000940f, "SNAP_DESTROY_V2": 0x5000943f,
			"SEND": 0x40489426, "SEND_32": 0x40449426, "TREE_SEARCH": 0xd0009411, "GET_SUBVOL_ROOTREF": 0xd000943d,
			"INO_LOOKUP_USER": 0xd000943e, "SUBVOL_SETFLAGS": 0x4008941a, "BCH_IOCTL_SUBVOLUME_CREATE": 0x4020bc10,
		} {
			if run(target.ID, ioctl, 3, request) != refuse || run(target.ID, ioctl, 3, high|request) != refuse {
				t.Errorf("%s: %s is not refused", target.Name, name)
			}
		}
		for _, request := range []uint64{unix.FICLONE, high | unix.FICLONE, unix.FICLONERANGE, unix.FIDEDUPERANGE, unix.FS_IOC_GETFLAGS} {
			if run(target.ID, ioctl, 3, request) != allow {
				t.Errorf("%s: ioctl %#x is refused", target.Name, request)
			}
		}
		for kind := range uint64(256) {
			if refused := run(target.ID, ioctl, 3, 0xffff00ff|kind<<8) == refuse; refused != slices.Contains([]uint64{0x94, 0xbc}, kind) {
				t.Errorf("%s: ioctl type %#x: refused is %v", target.Name, kind, refused)
			}
		}
	}
}
