//go:build linux

package survey

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

var (
	// standardDevices are in every sandbox.
	standardDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}
	// fileFolders are the places in /dev that hold files, and no devices.
	fileFolders = []string{"/dev/shm", "/dev/mqueue", "/dev/hugepages"}
	// gpuDevices are NVIDIA's, any with a DRM driver such as AMD's and Intel's, AMD's for compute, and WSL's.
	gpuDevices = []string{"/dev/nvidia*", "/dev/dri", "/dev/kfd", "/dev/dxg"}
)

func inDevices(name string) bool {
	return plan.Within(name, "/dev") && !slices.ContainsFunc(fileFolders, func(dir string) bool { return plan.Within(name, dir) })
}

// refuseDevice refuses a grant that could not work: no device can be opened through an ordinary bind.
func refuseDevice(flag string, entry hostfs.Entry) error {
	if !entry.IsDevice() && (!inDevices(entry.Path) || entry.Exists && !entry.IsDir()) {
		return nil
	}
	return fault.New(fault.PolicyInvalid, "%s %s: this flag passes no devices", flag, entry.Path).
		WithHint("use --device %s, or --gpu for this host's GPUs", shellquote.Join(entry.Path))
}

// warnIfDevice is for a grant that shows a device's name, and no more.
func (s *surveyor) warnIfDevice(flag string, entry hostfs.Entry) {
	if refuseDevice(flag, entry) != nil {
		s.scope.notify("%s lets no device be opened; --device does", flag)
	}
}

// addDevices adds --device and --gpu.
func (s *surveyor) addDevices() error {
	for i, name := range s.policy.Devices {
		flag := "--device " + name
		canonical, found, err := s.addDevice(s.scope.expand(name), flag)
		if err != nil {
			return err
		} else if !found {
			return fault.New(fault.PolicyInvalid, "%s: there is no device at %s", flag, canonical).
				WithHint("name a device node or a folder of them, and check that its driver is loaded; --read and --write grant files")
		}
		if !plan.Within(s.scope.expand(name), "/dev") { // A link in /dev is shown too, and its name may be the stable one.
			s.scope.canonical.Devices[i] = canonical
		}
	}
	if s.policy.GPU {
		return s.addGPUs()
	}
	return nil
}

func (s *surveyor) addGPUs() error {
	someFound := false
	for _, pattern := range gpuDevices {
		names, _ := filepath.Glob(pattern) // It fails only for a bad pattern.
		for _, name := range names {
			_, found, err := s.addDevice(name, "--gpu")
			if err != nil {
				return err
			}
			someFound = someFound || found
		}
	}
	if !someFound {
		return fault.New(fault.FeatureUnavailable, "--gpu: this host has no GPU in /dev/nvidia*, /dev/dri, /dev/kfd or /dev/dxg").
			WithHint("load its driver, or pass it to this container; --device names another node")
	}
	if s.strict() { // Drivers find their hardware there.
		s.add(plan.Rule{Source: "/sys", Access: plan.Read, IsDir: true, Origin: plan.Origin{Name: "--gpu"}})
	}
	return nil
}

// addDevice adds a node, or each one in a folder and nothing else of that. It reports whether there was any.
func (s *surveyor) addDevice(name, flag string) (canonical string, found bool, err error) {
	top, err := lookup("--device", name)
	if err = cmp.Or(err, s.scope.refuseUntrustedLinks(top, flag)); err != nil || !top.Exists {
		return top.Path, false, err
	}
	if plan.Within(top.Path, "/dev/pts") || top.Path == "/dev/ptmx" || top.Path == "/" {
		return "", false, fault.New(fault.PolicyInvalid, "%s: the sandbox has a /dev and terminals of its own", flag).WithHint("name another device, or pass this one open with --keep-fd")
	}
	why := plan.Origin{Name: flag}
	s.showLinks(top, why)
	err = filepath.WalkDir(top.Path, func(name string, listed fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return hostfs.Unreadable(name, err)
		case listed.Type()&fs.ModeDevice != 0:
			s.addNode(name, why)
			found = true
		case listed.Type()&fs.ModeSymlink != 0: // As in /dev/dri/by-path. It grants nothing.
			if target, err := hostfs.Lookup(name); err == nil && plan.Within(target.Path, top.Path) {
				s.showLinks(target, why)
			}
		}
		return s.ctx.Err()
	})
	return top.Path, found, err
}

func (s *surveyor) addNode(name string, why plan.Origin) {
	hides := func(r plan.Rule) bool {
		return r.Access == plan.Hide && r.Rank == plan.Caller && plan.Within(name, r.Source)
	}
	if slices.Contains(standardDevices, name) || slices.ContainsFunc(s.rules, hides) {
		return
	}
	if unix.Access(name, unix.R_OK) != nil && unix.Access(name, unix.W_OK) != nil {
		s.warn("%s: you cannot open %s on the host, and so neither inside; join the group that owns it", why.Name, name)
	}
	s.add(plan.Rule{Kind: plan.Device, Source: name, Rank: plan.Caller, Origin: why})
}

// showLinks repeats the symlinks in /dev that led to an entry.
func (s *surveyor) showLinks(entry hostfs.Entry, why plan.Origin) {
	for _, link := range entry.Links {
		own := path.Dir(link) == "/dev" && slices.Contains([]string{"fd", "stdin", "stdout", "stderr", "core"}, path.Base(link))
		if inDevices(link) && !own {
			s.addEntry(s.look.Lstat(link), link, why)
		}
	}
}
