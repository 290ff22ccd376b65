//go:build linux

package explain

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
)

// socketTable lists the host's sockets, so that none has to be connected to.
func socketTable(name string) string {
	text, _ := os.ReadFile("/proc/net/" + name)
	return string(text)
}

func tcpListeners() (found []netip.AddrPort) {
	const listening = "0A"
	for line := range strings.Lines(socketTable("tcp") + socketTable("tcp6")) {
		f := strings.Fields(line)
		if len(f) < 4 || f[3] != listening {
			continue
		}
		addrText, portText, _ := strings.Cut(f[1], ":")
		raw, _ := hex.DecodeString(addrText)
		for word := range slices.Chunk(raw, 4) { // Each is printed as a number.
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		addr, _ := netip.AddrFromSlice(raw)
		port, _ := strconv.ParseUint(portText, 16, 16)
		found = append(found, netip.AddrPortFrom(addr.Unmap(), uint16(port)))
	}
	return found
}

func (j *Judge) isHome(canonical string) bool {
	home, err := hostfs.Lookup(j.Caller.Home())
	return err == nil && home.Path == canonical
}

// credentialStores returns the user's, under their canonical names.
func (j *Judge) credentialStores() []credentials.Store {
	stores := credentials.Stores(j.Caller.Home(), j.Caller.Env)
	for i := range stores {
		if entry, err := hostfs.Lookup(stores[i].Path); err == nil && entry.Exists {
			stores[i].Path = entry.Path
		}
	}
	return stores
}
