//go:build linux

package packaging

import (
	"debug/buildinfo"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

const version = "1.2.3"

var released fixture

// release returns a dist folder. The packages for this host bundle its bubblewrap; the others cannot.
func (b bench) release() string {
	b.T.Helper()
	return released.get(b, func() string { return b.dist("022", "UTC") })
}

func (b bench) dist(umask, zone string) string {
	b.T.Helper()
	clone := b.clone()
	b.build(clone, "TZ="+zone, "sh", "-c", "umask "+umask+` && exec "$@"`, "sh", "make", "dist", "VERSION="+version, "BWRAP="+b.systemBwrap()).OK()
	rig.Must(b.T, os.Rename(clone+"/dist", clone+"-dist"))
	rig.Must(b.T, os.RemoveAll(clone))
	return clone + "-dist"
}

// unpack returns the folder of the tarball for "source" or "linux-ARCH".
func (b bench) unpack(kind string) string {
	b.T.Helper()
	name := "airlock-" + version + "-" + kind
	b.run("tar", "-C", b.Root, "-xf", b.release()+"/"+name+".tar.gz").OK()
	return b.Root + "/" + strings.TrimSuffix(name, "-source")
}

func TestDistIsReproducible(t *testing.T) {
	b := newBench(t)
	first, second := b.Read(b.release()+"/SHA256SUMS"), b.Read(b.dist("077", "Asia/Tokyo")+"/SHA256SUMS")
	if first != second {
		t.Fatalf("two builds differ:\n%s\n%s", first, second)
	}
}

func TestChecksums(t *testing.T) {
	b := newBench(t)
	b.Dir = b.release()
	b.run("sha256sum", "--check", "--strict", "SHA256SUMS").OK().Prints(`airlock-1.2.3-1.aarch64.rpm: OK
airlock-1.2.3-1.x86_64.rpm: OK
airlock-1.2.3-linux-amd64.tar.gz: OK
airlock-1.2.3-linux-arm64.tar.gz: OK
airlock-1.2.3-py3-none-any.whl: OK
airlock-1.2.3-source.tar.gz: OK
airlock-1.2.3.tgz: OK
airlock_1.2.3-1_amd64.deb: OK
airlock_1.2.3-1_arm64.deb: OK
`)
}

func TestTarballThroughSymlink(t *testing.T) {
	b := newBench(t)
	link := b.Home + "/sandboxed"
	rig.Must(t, os.Symlink(b.unpack("linux-"+runtime.GOARCH)+"/bin/airlock", link))
	b.run(link, "--version").Prints("airlock " + version + "\n")
	b.sandboxes(link)
	b.hideBwrap()
	b.sandboxes(link)
}

func TestOtherArchitectureBundlesNothing(t *testing.T) {
	b := newBench(t)
	root := b.unpack("linux-" + otherArch())
	b.run("ls", root+"/libexec/airlock").Prints("airlock-inner\n")
	if strings.Contains(b.Read(root+"/bin/airlock"), b.digest(b.systemBwrap())) {
		t.Error("airlock has the digest of another architecture's bubblewrap")
	}
	for _, binary := range []string{"/bin/airlock", "/libexec/airlock/airlock-inner"} {
		b.build(b.Root, "go", "version", "-m", root+binary).OK().Shows("GOARCH="+otherArch(), "CGO_ENABLED=0")
	}
}

func TestNoticesNameAllThatIsShipped(t *testing.T) {
	b := newBench(t)
	root := b.unpack("linux-" + runtime.GOARCH)
	notices := b.run("cat", root+"/share/doc/airlock/THIRD-PARTY-NOTICES").Shows("bubblewrap")
	for _, binary := range []string{"/bin/airlock", "/libexec/airlock/airlock-inner"} {
		info, err := buildinfo.ReadFile(root + binary)
		rig.Must(t, err)
		for _, module := range info.Deps {
			notices.Shows(module.Path + " " + module.Version)
		}
	}
}

func TestInstallOfflineFromSource(t *testing.T) {
	b := newBench(t)
	source, stage := b.unpack("source"), b.Root+"/a stage"
	offline := func(args ...string) rig.Result {
		return b.build(source, append([]string{"GOPROXY=off", "GOMODCACHE=" + b.Root + "/empty", "SOURCE_DATE_EPOCH=86400", "make", "PREFIX=/opt/x", "DESTDIR=" + stage}, args...)...).OK()
	}
	airlock := stage + "/opt/x/bin/airlock"

	offline("install", "GOARCH="+otherArch(), "GOFLAGS=-tags=fromgoflags")
	b.build(b.Root, "go", "version", "-m", airlock).Shows("GOARCH="+otherArch(), "-tags=fromgoflags")

	offline("install", "BWRAP="+b.systemBwrap())
	b.sandboxes(airlock)
	b.run(airlock, "--version").Prints("airlock " + version + "\n")
	b.run("find", stage, "-type", "f", "-newermt", "@86400").OK().Prints("")
	b.run("cat", stage+"/opt/x/share/man/man1/airlock.1").Shows(" 1970-01-02 ")
	b.run("cat", stage+"/opt/x/share/airlock/apparmor/airlock").Shows(`"/opt/x/bin/airlock"`)

	offline("uninstall")
	b.run("find", stage, "-type", "f", "-o", "-name", "*airlock*").OK().Prints("")
}
