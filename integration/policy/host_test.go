//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func onHost(w *rig.World, setup, lines string, flags ...string) {
	w.T.Helper()
	script, want := probes(lines)
	w.Finish(w.OnOtherHost(setup, append(flags, "-c", script)...)).OK().Prints(want)
}

func TestSymlinkedHome(t *testing.T) {
	w := world(t, "mkdir ~/.ssh ~/project; touch ~/.ssh/key; ln -s home ../link")
	link := w.Root + "/link"
	w.Env, w.Dir = append(w.Env, "HOME="+link, "PWD="+link+"/project"), link+"/project"
	expect(w, "write a ok\nwrite ~/project/a ok\nread ~/.ssh/key EACCES\nread "+w.Home+"/.ssh/key EACCES")
	expect(w, "write a ok", strict("--workspace", "~/project")...)
	w.Dir = link
	w.Sh("probe write a").OK().Prints("EROFS\n").Says("too broad")
}

func TestHostWithoutUsrBin(t *testing.T) {
	rig.OnlyNative(t) // The legacy wrapper is a shell script.
	w := world(t, "mkdir $OUTSIDE/bin")
	// As on NixOS, the tools lie elsewhere, and neither /usr/bin nor /bin has any.
	const setup = `mount -t tmpfs none /run; mkdir -p /run/current-system/bin
		mount --bind /usr/bin /run/current-system/bin; PATH=/run/current-system/bin
		mount -t tmpfs none /usr/bin; test -L /bin || mount -t tmpfs none /bin; hash -r`
	for _, profile := range []string{"workspace", "strict"} {
		w.Finish(w.OnOtherHost(setup, "--profile", profile, "--bwrap", "/run/current-system/bin/bwrap", "--", "ls", "-A", "/usr/bin")).OK().Prints("")
	}
}

func TestResolvConfLinkedIntoRun(t *testing.T) {
	w := world(t, "")
	const setup = `mount -t tmpfs none /run; mkdir /run/resolve /run/etc /run/links
		echo nameserver 192.0.2.1 >/run/resolve/stub; touch /run/resolve/other; ln -s ../resolve/stub /run/links/conf
		cp /etc/passwd /run/etc; ln -s ../run/links/conf /run/etc/resolv.conf; mount --bind /run/etc /etc`
	const script = "cat /etc/resolv.conf; ls /run/resolve"
	w.Finish(w.OnOtherHost(setup, "-c", script)).OK().Prints("nameserver 192.0.2.1\nother\nstub\n")
	w.Finish(w.OnOtherHost(setup, "--profile", "strict", "-c", script)).OK().Prints("nameserver 192.0.2.1\nstub\n")
}

func TestWSL(t *testing.T) {
	w := world(t, "mkdir ~/.ssh; touch ~/.ssh/key")
	const setup = `mount -t tmpfs none /mnt; mount -t tmpfs none /run; mkdir -p /mnt/wslg/distro /mnt/c /run/WSL
		touch /run/WSL/1_interop; mount --rbind / /mnt/wslg/distro; test -f /mnt/wslg/distro$HOME/.ssh/key`
	onHost(w, setup, "read /mnt/wslg/distro$HOME/.ssh/key EACCES\nread /run/WSL/1_interop EACCES\nlist /mnt/c ok")
	onHost(w, setup, "read /run/WSL/1_interop ok", "--read", "/run/WSL")
}
