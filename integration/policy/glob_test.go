//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestGlobs(t *testing.T) {
	w := world(t, "mkdir -p a/b '[id]'; touch .env a/b/.env a/x.lock a/b/y.lock '[id]/page' a/free")
	expect(w, `
		read .env EACCES
		read a/b/.env EACCES
		write a/b/.env EACCES
		write a/x.lock EROFS
		read a/x.lock ok
		write a/b/y.lock ok
		write [id]/page EROFS
		write a/free ok`, flags("--hide **/.env --read */*.{lock,sum} --read [id]/page")...)
	has(w, warnings(w, "true", "--hide", "**/*.none"), "matches nothing")
	refusal(w, flags("--hide a/[x"), "policy-invalid", "[x")
}

func TestGlobHidesAFullFolderWhole(t *testing.T) {
	w := world(t, "mkdir keys mixed; touch mixed/a.pem mixed/free; cd keys; seq -f %g.pem 3000 | xargs touch")
	has(w, warnings(w, "true", "--hide", "**/*.pem"), w.Path("keys")+" is hidden whole")
	expect(w, "read keys/7.pem EACCES\nlist keys EACCES\nread mixed/a.pem EACCES\nread mixed/free ok", "--hide", "**/*.pem")
}

func TestMountLimit(t *testing.T) {
	w := world(t, "mkdir keys; cd keys; touch free; seq -f %g.pem 2100 | xargs touch")
	if rig.HasLayers() { // The mounter makes them, and can make many more.
		expect(w, "write keys/7.pem EROFS\nwrite keys/2100.pem EROFS\nwrite keys/free ok", "--read", "**/*.pem")
		expect(w, "read keys/7.pem EACCES\nread keys/2100.pem EACCES\nread keys/free ok", "--hide", "**/*.pem")
	} else {
		refusal(w, flags("--read **/*.pem"), "limit-exceeded", "2000", w.Path("keys"))
		refusal(w, flags("--hide **/*.pem"), "limit-exceeded", "2000", w.Path("keys"))
	}
	expect(w, "read keys/7.pem EACCES", "--hide", "keys")
}

func TestManyMountsUnderALowDescriptorLimit(t *testing.T) {
	w := world(t, "touch free; seq -f %g.lock 550 | xargs touch")
	args := append([]string{"-c", `ulimit -Sn 1024; exec airlock "$@"`, "sh"}, rig.Args("--read", "*.lock", "-c", "probe write 550.lock; ulimit -Sn")...)
	w.Finish(w.Program("sh", args...)).OK().Prints("EROFS\n1024\n")
}
