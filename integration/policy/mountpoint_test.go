//go:build linux

package policy_test

import (
	"net"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// socketAt listens at name until the test ends. Anyone may connect.
func socketAt(w *rig.World, name string) string {
	w.T.Helper()
	listener, err := net.Listen("unix", name)
	rig.Must(w.T, err)
	w.T.Cleanup(func() { _ = listener.Close() })
	rig.Must(w.T, os.Chmod(name, 0o777))
	return name
}

func TestMountsBeneathAFolderThatCannotBeListed(t *testing.T) {
	if !rig.IsRoot() {
		t.Skip("only root can make a folder of someone else's; its pass runs this as both users")
	}
	for name, user := range map[string]struct {
		id    uint32
		owner string
	}{"root": {0, "4321:4321"}, "ordinary": {61234, "0:0"}} {
		t.Run(name, func(t *testing.T) {
			w := world(t, `mkdir -p ~/.ssh .git/hooks a/b $OUTSIDE/daemon $OUTSIDE/notes $OUTSIDE/bin; touch ~/.ssh/key a/b/.env ../free $OUTSIDE/notes/secret
				cp "$(command -v airlock)" "$(command -v airlock-inner)" $OUTSIDE/bin`)
			if user.id != 0 {
				w.Host("chown -R 61234:61234 " + w.Root)
			}
			runtime, other := socketAt(w, w.Outside+"/daemon/runtime.sock"), socketAt(w, w.Outside+"/daemon/other.sock")
			w.Env = append(w.Env, "CONTAINERD_ADDRESS="+runtime)
			w.Host("cd $OUTSIDE; chown " + user.owner + " .. daemon notes bin; chmod 711 .. daemon notes bin")
			expect := func(lines, line string) {
				t.Helper()
				script, want := probes(lines)
				cmd := w.Program(w.Outside+"/bin/airlock", rig.Args(slices.Concat([]string{"run"}, flags(line), []string{"-c", script})...)...)
				cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user.id, Gid: user.id}}
				w.Finish(cmd).OK().Prints(want).Quiet()
			}

			// The mounter covers a name in such a folder. Bubblewrap has to empty the folder.
			refused, beside := "EACCES", "ok"
			if !rig.HasLayers() {
				refused, beside = "ENOENT", "ENOENT"
			}
			expect(`
				write new ok
				write .git/config EROFS
				read a/b/.env EACCES
				rename a c EBUSY
				read ~/.ssh/key EACCES
				list ~/.cache/airlock EACCES
				read ../free ok
				read $OUTSIDE/notes/secret ok
				unix `+runtime+` `+refused, "--unix-sockets any --hide a/b/.env")
			expect("unix "+runtime+" ok", "--allow-socket "+runtime)
			expect("unix "+other+" ok\nunix "+runtime+" "+refused, "--allow-socket "+other)
			expect("read $OUTSIDE/notes/secret "+refused+"\nread ../free ok", "--hide ../outside/notes/secret")
			expect("write ~/new ok\nread ~/.ssh/key EACCES", "--write ~")
			// Two such folders, one in the other: bubblewrap empties the outer one, but for the grants and the home.
			w.Host("chown " + user.owner + " $OUTSIDE; chmod 711 $OUTSIDE")
			expect("list ~ ok\nread ~/.ssh/key EACCES\nwrite new ok\nread ../free "+beside+"\nunix "+runtime+" "+refused, "--unix-sockets any")
		})
	}
}

// The wrapper cannot fail as 0.4.1 does, so the test also looks at what the mounts sit on.
func TestSocketsAndFIFOsBeforeBubblewrap050(t *testing.T) {
	w := world(t, "mkdir .git run $OUTSIDE/run; mkfifo fifo run/fifo $OUTSIDE/run/fifo; touch run/free $OUTSIDE/run/free; ln -s free $OUTSIDE/run/link")
	runtime, top := socketAt(w, w.Outside+"/run/docker.sock"), socketAt(w, w.Path("top.sock"))
	w.Env = append(w.Env, "DOCKER_HOST=unix://"+runtime)
	old := func(line string) []string { return append(flags(line), "--bwrap", rig.LegacyBwrap()) }

	expect(w, `
		unix $OUTSIDE/run/docker.sock EACCES
		write $OUTSIDE/run/fifo EACCES
		read $OUTSIDE/run/link ok
		write $OUTSIDE/run/free EROFS
		write $OUTSIDE/run/new EROFS`, old("--unix-sockets any --hide ../outside/run/fifo")...)
	expect(w, "unix "+runtime+" ok\nunix top.sock ok", old("--allow-socket "+runtime+" --allow-socket "+top)...)
	expect(w, "write run/fifo EACCES\nwrite run/free ok\nrename run moved EBUSY\nwrite new ok", old("--hide run/fifo")...)
	const mountsOnRun = `grep -c " $OUTSIDE/run " /proc/self/mountinfo`
	if rig.HasLayers() { // The mounter makes the masks, so no folder is rebuilt.
		expect(w, "write fifo EACCES\nwrite run/fifo EACCES\nwrite run/new ok", old("--hide fifo --hide run/fifo")...)
		w.Sh(mountsOnRun, old("")...).Exits(1).Prints("0\n")
	} else {
		w.Sh("true", old("--hide run/fifo")...).OK().Says("nothing can be created or removed directly in " + w.Path("run"))
		refusal(w, old("--hide fifo"), "bwrap-unusable", "before 0.5.0", "subfolder")
		w.Sh("stat -f -c %T $OUTSIDE/run; "+mountsOnRun, old("")...).OK().Prints("tmpfs\n1\n")
	}
	// From 0.5.0 to 0.9.0 there are no binds by descriptor, but such mounts work.
	middle := w.Write(w.Outside+"/bwrap", "#!/bin/sh\n[ $1 != --help ] || { bwrap --help | grep -v bind-fd; exit; }\nPATH=/usr/bin exec bwrap \"$@\"\n")
	w.Sh("probe write fifo; "+mountsOnRun, "--bwrap", middle, "--hide", "fifo").Exits(1).Prints("EACCES\n0\n")
}
