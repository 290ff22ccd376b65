//go:build linux

package packaging

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func (b bench) deb(arch string) string {
	return b.release() + "/airlock_" + version + "-1_" + arch + ".deb"
}

// dpkg acts on the scratch root that it returns, and never on this host.
func (b bench) dpkg(args ...string) (root string) {
	b.T.Helper()
	rig.Need(b.T, "dpkg")
	root = b.Root + "/root"
	rig.Must(b.T, os.MkdirAll(root+"/var/lib/dpkg", 0o755))
	b.run("dpkg", append([]string{"--root=" + root, "--log=" + b.Root + "/dpkg.log", "--force-script-chrootless", "--force-not-root"}, args...)...).OK()
	return root
}

func TestDebInstallsRunsAndGoes(t *testing.T) {
	b := newBench(t)
	root := b.dpkg("--install", b.deb(runtime.GOARCH))
	b.sandboxes(root + "/usr/bin/airlock")
	b.run("ls", root+"/usr/share/man/man1/airlock.1.gz", root+"/usr/share/doc/airlock/copyright", root+"/usr/share/zsh/vendor-completions/_airlock").OK()
	b.run("dpkg-deb", "--field", b.deb(runtime.GOARCH), "Depends", "Recommends").Prints("Recommends: bubblewrap\n")
	b.run("dpkg-deb", "--field", b.deb(otherArch()), "Depends", "Recommends").Prints("Depends: bubblewrap (>= 0.4.0)\n")

	b.dpkg("--purge", "airlock")
	b.run("find", root, "-name", "*airlock*").OK().Prints("")
}

func TestDebActivatesTheProfileOnlyWhereItParses(t *testing.T) {
	for name, c := range map[string]struct {
		parser string
		active bool
	}{
		"AppArmor 4":         {"exit 0", true},
		"an older AppArmor":  {"exit 1", false},
		"only its old files": {"exit 127", false},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.Env = append(b.Env, b.mocks(map[string]string{"apparmor_parser": c.parser})+":/usr/sbin:/sbin")
			b.Write(b.Root+"/root/etc/apparmor.d/bwrap-userns-restrict", "the distribution's")
			root := b.dpkg("--install", b.deb(runtime.GOARCH))
			b.dpkg("--install", b.deb(runtime.GOARCH)) // An upgrade.
			if active := b.Exists(root + "/etc/apparmor.d/airlock"); active != c.active {
				t.Errorf("the profile is active: %v", active)
			}
			b.dpkg("--remove", "airlock")
			b.run("ls", root+"/etc/apparmor.d").Prints("bwrap-userns-restrict\n")
		})
	}
}

func TestRPM(t *testing.T) {
	b := newBench(t)
	rig.Need(t, "rpm")
	query := func(arch, what string) rig.Result {
		file := b.release() + "/airlock-" + version + "-1." + map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[arch] + ".rpm"
		return b.run("rpm", "--dbpath", b.Root+"/db", "--query", what, "--package", file).OK()
	}
	query(otherArch(), "--requires").Shows("bubblewrap >= 0.4.0")
	query(runtime.GOARCH, "--recommends").Prints("bubblewrap\n")
	files := query(runtime.GOARCH, "--list").Shows("/usr/bin/airlock\n", "/usr/libexec/airlock/airlock-inner\n", "/usr/libexec/airlock/airlock-resources/bwrap\n")
	for line := range strings.Lines(files.Stdout) {
		if !strings.Contains(line, "airlock") {
			t.Errorf("the package claims %q, which is another's", line)
		}
	}
}
