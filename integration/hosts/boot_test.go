//go:build linux

package hosts

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

var (
	chosen = flag.String("guests", "", "the guests to boot: names, architectures or all")
	checks = flag.String("checks", "", "run only the checks that match, as with -run")
)

const (
	packages = "git make gcc libc6-dev curl openssh-client"
	// The guests have no udev, whose standard rules give the device that mode.
	install = "dpkg --install /payload/airlock.deb >/dev/null; chmod 666 /dev/fuse\n"
)

func TestMain(m *testing.M) {
	if flag.Parse(); *chosen == "" { // Only make test-hosts boots guests.
		_ = flag.Set("test.skip", "^TestGuests$")
	}
	m.Run()
}

// The guests run one at a time: each keeps two cores busy.
func TestGuests(t *testing.T) {
	guests := choose(t, strings.Fields(*chosen))
	tree := t.TempDir()
	rig.Snapshot(t, "../..", tree)
	run(t, exec.Command("make", "--silent", "-C", tree, "dist", "VERSION=0", "BWRAP=", "BWRAP_SHA256="))

	payloads := map[string]string{}
	for _, g := range guests {
		if payloads[g.Arch()] == "" {
			payloads[g.Arch()] = payload(t, tree+"/dist", g.Arch())
		}
		t.Run(g.Name, func(t *testing.T) {
			args := []string{"vm.sh", "-S", "-s", g.Suite, "-a", g.Arch(), "-p", packages + " " + g.Packages, "-d", payloads[g.Arch()], "-r", install + g.Setup + asRoot(g)}
			if g.Updated {
				args = append(args, "-u")
			}
			run(t, exec.Command("bash", append(args, "--", "env", "CI=true", "checks.test", "-guest", g.Name, "-test.v", "-test.run", *checks)...))
		})
	}
}

// asRoot returns the line that runs root's one check, if it is among those chosen.
func asRoot(g Guest) string {
	const check = "TestLimitsAsRoot"
	top, _, _ := strings.Cut(*checks, "/")
	if chosen, _ := regexp.MatchString(top, check); !chosen {
		return ""
	}
	return "HOME=/root CI=true checks.test -guest " + g.Name + " -test.v -test.run " + check + "\n"
}

func choose(t *testing.T, words []string) (guests []Guest) {
	for _, word := range words {
		before := len(guests)
		for _, g := range Guests {
			if word == g.Name || word == g.Arch() || word == "all" {
				guests = append(guests, g)
			}
		}
		if len(guests) == before {
			t.Fatalf("there is no guest %q; docs/hosts.md lists them", word)
		}
	}
	return guests
}

// payload returns a folder with all that a guest needs from this tree.
func payload(t *testing.T, dist, arch string) string {
	dir := t.TempDir()
	rig.Must(t, os.Rename(filepath.Join(dist, "airlock_0-1_"+arch+".deb"), dir+"/airlock.deb"))
	for _, args := range [][]string{{"build", "-tags", "tools", "-o", dir + "/bin/", "../rig/probe"}, {"test", "-c", "-o", dir + "/bin/", "./checks"}} {
		build := exec.Command("go", args...)
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false", "GOARCH="+arch)
		run(t, build)
	}
	return dir
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v", cmd.Args[:2], err)
	}
}

func TestDocsListEveryGuest(t *testing.T) {
	page, err := os.ReadFile("../../docs/hosts.md")
	rig.Must(t, err)
	for _, g := range Guests {
		if !strings.Contains(string(page), "\n| `"+g.Name+"` |") {
			t.Errorf("docs/hosts.md lacks %s", g.Name)
		}
	}
}
