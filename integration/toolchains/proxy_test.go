//go:build linux

package toolchains_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/integration/rig/registry"
)

// The home folder has no cache yet, and the tool is told of nothing but the registry and its certificate.
func TestInstallThroughTheProxy(t *testing.T) {
	t.Parallel()
	withEachTool(t, func(t *testing.T, w *rig.World, tl tool) {
		server := registry.New(t)
		address := server.Address
		host := strings.Replace(address, "127.0.0.1", "registry.example.com", 1)
		server.Publish("https://" + host)
		var authority string
		server.TLS, authority = rig.Certify(t, "registry.example.com")
		server.StartTLS()

		tl.configure(w, "https://"+host)
		authority = w.Write(w.Outside+"/ca.pem", authority)
		for _, name := range []string{"SSL_CERT_FILE", "npm_config_cafile", "PIP_CERT", "CARGO_HTTP_CAINFO"} {
			w.Env = append(w.Env, name+"="+authority)
		}
		setup := "mount --bind " + w.Write(w.Outside+"/hosts", "127.0.0.1 registry.example.com\n") + " /etc/hosts"
		before := homeState(w)
		result := w.Finish(w.OnOtherHost(setup, "run", "--allow-host", host, "--allow-host", address, "-c", tl.script("alpha")))
		if result.OK().Prints("genuine alpha\n"); strings.Contains(result.Stderr, "airlock:") {
			t.Errorf("something was refused:\n%v", result)
		}
		if after := homeState(w); after != before {
			t.Errorf("the host's home changed from\n%s\nto\n%s", before, after)
		}
	})
}
