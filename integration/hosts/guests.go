// Package hosts runs Airlock on real kernels. Its test boots each guest under
// QEMU, installs the .deb, and runs the tests of ./checks as an ordinary user.
package hosts

import "slices"

// Guests lists the hosts that are tested. docs/hosts.md has the same list.
//
// Passes is how many promises selftest must prove: raise it with each new one.
var Guests = []Guest{
	{Name: "debian11", Passes: 46, Release: debian11},
	{Name: "debian12", Passes: 66, Release: debian12},
	{Name: "debian12-containerd", Passes: 66, Release: debian12Updated, Setup: containerd, Sockets: []string{containerdSocket}},
	{Name: "debian13", Passes: 65, Release: debian13, Setup: restrictBwrap, Profiles: []string{"airlock", "bwrap"}},
	{Name: "debian13-no-profile", Passes: 65, Release: debian13, Setup: restrictBwrap + unloadProfile, Profiles: []string{"bwrap"}},
	{Name: "debian12-arm64", Passes: 65, Release: debian12, Arm64: true},
}

var (
	debian11        = Release{Suite: "bullseye", Linux: "5.10.", Bubblewrap: "0.4.1"}
	debian12        = Release{Suite: "bookworm", Linux: "6.1.", Bubblewrap: "0.8.0", LandlockABI: 2, Overlays: true, CPUController: true}
	debian12Updated = Release{Suite: "bookworm", Updated: true, Linux: "6.1.", Bubblewrap: "0.12.", LandlockABI: 2, Overlays: true, CPUController: true}
	debian13        = Release{Suite: "trixie", Packages: "apparmor apparmor-profiles", Linux: "6.12.", Bubblewrap: "0.12.", LandlockABI: 6, Overlays: true, CPUController: true}
)

const (
	containerdSocket = "/run/containerd/containerd.sock"
	// The folder has containerd's owner and mode. Anyone may connect, so that only Airlock keeps a command out.
	containerd = "systemd-run --quiet --unit stand-in --socket-property ListenStream=" + containerdSocket +
		" --socket-property DirectoryMode=0711 --socket-property SocketMode=0666 sleep infinity\n"
	// This is the profile that Ubuntu loads: bubblewrap's children get no capability.
	restrictBwrap = "apparmor_parser --replace --skip-cache /usr/share/apparmor/extra-profiles/bwrap-userns-restrict\n"
	unloadProfile = "apparmor_parser --remove --skip-cache /etc/apparmor.d/airlock\n"
)

// Guest is a virtual machine with systemd, D-Bus and a login session.
type Guest struct {
	Name   string
	Passes int
	Release
	Arm64    bool
	Setup    string   // shell code that root runs once Airlock is installed
	Sockets  []string // those that Setup adds, each in a root-owned folder of mode 0711
	Profiles []string // which of the AppArmor profiles airlock and bwrap are loaded
}

// Release is a Debian release, and what it offers. The checks confirm each fact.
type Release struct {
	Suite    string
	Updated  bool   // with its security updates
	Packages string // beyond those that every guest has

	Linux, Bubblewrap string // how their versions start
	LandlockABI       int
	CPUController     bool // systemd delegates it to ordinary users
	Overlays          bool // an ordinary user can mount one in a namespace
}

// Arch returns the architecture's name in both Go and Debian.
func (g Guest) Arch() string {
	if g.Arm64 {
		return "arm64"
	}
	return "amd64"
}

// Find returns the guest of that name.
func Find(name string) (Guest, bool) {
	i := slices.IndexFunc(Guests, func(g Guest) bool { return g.Name == name })
	if i < 0 {
		return Guest{}, false
	}
	return Guests[i], true
}
