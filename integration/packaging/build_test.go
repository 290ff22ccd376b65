//go:build linux

package packaging

import (
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestStrippedBinaries(t *testing.T) {
	b := newBench(t)
	rig.Need(t, "strip")
	clone := b.clone()
	b.build(clone, "make", "build", "VERSION=7.8.9").OK()
	before := b.digest(clone + "/bin/airlock-inner")
	b.run("strip", clone+"/bin/airlock", clone+"/bin/airlock-inner").OK()
	if b.digest(clone+"/bin/airlock-inner") == before {
		t.Fatal("there was nothing to strip")
	}
	b.sandboxes(clone + "/bin/airlock")
	b.run(clone+"/bin/airlock", "--version").Prints("airlock 7.8.9\n")
}

func TestBundledBubblewrap(t *testing.T) {
	b := newBench(t)
	clone, system := b.clone(), b.systemBwrap()
	airlock, bundled, digest, content := clone+"/bin/airlock", clone+"/bin/airlock-resources/bwrap", b.digest(system), b.Read(system)
	b.hideBwrap()

	b.build(clone, "make", "build", "BWRAP="+system).OK()
	b.sandboxes(airlock)

	rig.Must(t, os.WriteFile(bundled, []byte(content+"\x00"), 0o755))
	b.refuses(airlock, "bwrap-unusable", bundled, digest)

	// Each of these builds differs from the last in nothing but the digest.
	rebuild := func(digest string) {
		b.build(clone, "make", "build", "BWRAP_SHA256="+digest).OK()
		b.run("install", "-D", system, bundled).OK()
	}
	rebuild("")
	b.refuses(airlock, "bwrap-missing", "bubblewrap is unavailable")
	rebuild(strings.Repeat("0", 64))
	b.refuses(airlock, "bwrap-unusable", bundled, digest)
	rebuild(strings.ToUpper(digest))
	b.sandboxes(airlock)
}

func TestInnerStageOfAnotherProtocol(t *testing.T) {
	b := newBench(t)
	clone := b.clone()
	b.build(clone, "make", "build").OK()
	b.sandboxes(clone + "/bin/airlock")

	source := clone + "/shared/control/sandbox.go"
	changed := b.Write(b.Root+"/changed.go", regexp.MustCompile(`const Version = \d+`).ReplaceAllString(b.Read(source), "const Version = 9999"))
	overlay := b.Write(b.Root+"/overlay.json", `{"Replace": {"`+source+`": "`+changed+`"}}`)
	b.build(clone, "CGO_ENABLED=0", "go", "build", "-trimpath", "-overlay", overlay, "-o", "bin/", "./inner/cmd/airlock-inner").OK()
	b.refuses(clone+"/bin/airlock", "inner-unusable", "protocol version 9999")
}

func TestBadSettingsBuildNothing(t *testing.T) {
	b := newBench(t)
	clone, zeros := b.clone(), strings.Repeat("0", 63)
	for _, c := range []struct {
		settings []string
		says     string
	}{
		{[]string{"BWRAP_SHA256=" + zeros}, "not 64 hex digits"},
		{[]string{"BWRAP_SHA256=" + zeros + "00"}, "not 64 hex digits"},
		{[]string{"BWRAP_SHA256=" + zeros + "g"}, "not 64 hex digits"},
		{[]string{"BWRAP_SHA256=" + zeros + "0", "BWRAP=" + b.systemBwrap()}, "digest of"},
		{[]string{"BWRAP=" + b.Root + "/absent"}, "not an executable"},
		{[]string{"BWRAP=" + b.systemBwrap(), "GOARCH=" + otherArch()}, "is for " + runtime.GOARCH},
		{[]string{"VERSION=1 -X a=b"}, "not a version"},
	} {
		b.build(clone, append([]string{"make", "build"}, c.settings...)...).Exits(2).Says(c.says)
		if b.Exists(clone + "/bin") {
			t.Fatalf("%q built something", c.settings)
		}
	}
}

func otherArch() string {
	if runtime.GOARCH == "amd64" {
		return "arm64"
	}
	return "amd64"
}
