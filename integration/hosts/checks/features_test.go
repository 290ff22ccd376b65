//go:build linux

package checks_test

import (
	"os"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// feature is something that not every host can do. Where one cannot, Airlock
// falls back or refuses. The script runs outside any sandbox.
type feature struct {
	can      bool
	script   string
	works    string // the output where it can
	fallback string // the output where it cannot, or else
	refusal  string // a part of the reason
}

func TestFeatures(t *testing.T) {
	for name, f := range map[string]feature{
		"private sockets": {
			can: guest.LandlockABI >= 9, script: `airlock --unix-sockets private -- echo ran`,
			works: "ran\n", refusal: "needs Landlock ABI 9",
		},
		"a hidden FIFO at the top of the workspace": {
			can: guest.Bubblewrap != "0.4.1", script: `mkfifo fifo; airlock --hide fifo -- probe write fifo`,
			works: "EACCES\n", refusal: "bubblewrap before 0.5.0",
		},
		"a hidden FIFO in a folder that stays writable": {
			can: guest.Bubblewrap != "0.4.1",
			script: `mkdir sub; mkfifo sub/fifo; airlock -- probe write sub/fifo
				airlock --hide sub/fifo -c 'probe write sub/fifo; probe write sub/new' 2>&1 | sed 's/ directly in .*//'`,
			works: "ENXIO\nEACCES\nok\n", fallback: "ENXIO\nairlock: nothing can be created or removed\nEACCES\nEROFS\n",
		},
		"layers over the home": {
			can: guest.Overlays, script: `airlock --report "$OUTSIDE/report" -- true; grep -o '"home[a-z_]*": *"[^"]*' "$OUTSIDE/report" | sed 's/.*"//'`,
			works: "layers\n", fallback: "mounts\nthis kernel lacks mount_setattr, which came with Linux 5.12\n",
		},
		"a private write to a cache lasts": {
			can: guest.Overlays,
			script: `mkdir -p ~/.cache/tool; : >~/.cache/tool/old; airlock -c 'probe write ~/.cache/tool/new; probe remove ~/.cache/tool/old'
				airlock -c 'ls ~/.cache/tool'; ls ~/.cache/tool`,
			works: "ok\nok\nnew\nold\n", fallback: "EROFS\nEROFS\nold\nold\n",
		},
		"the host replaces a secret": {
			can: guest.Overlays,
			script: `echo old >~/.pgpass; airlock start secret; airlock exec secret -c 'probe read ~/.pgpass'; echo new >~/next; mv ~/next ~/.pgpass
				airlock exec secret -c 'probe read ~/.pgpass' 2>/dev/null || echo $?; airlock stop secret 2>/dev/null || :; rm ~/.pgpass`,
			works: "EACCES\nEACCES\n", fallback: "EACCES\n125\n",
		},
		"the host replaces a guarded file": {
			can: guest.Overlays,
			script: `echo old >.env; airlock start guard --hide .env; echo new >next; mv next .env
				airlock exec guard -c 'probe read .env' 2>/dev/null || echo $?; airlock stop guard 2>/dev/null || :`,
			works: "EACCES\n", fallback: "125\n",
		},
		"each command sees the home afresh": {
			can: true,
			script: `echo old >~/note; airlock start fresh; airlock exec fresh -c 'cat ~/note; probe read ~/.npm/file'
				echo new >~/next; mv ~/next ~/note; mkdir ~/.npm; : >~/.npm/file
				airlock exec fresh -c 'cat ~/note; probe read ~/.npm/file'; airlock stop fresh; rm -r ~/note ~/.npm`,
			works: "old\nENOENT\nnew\nok\n",
		},
		"a private home": {
			can: guest.Overlays, script: `airlock --home private -c 'probe write ~/private'; airlock --home private -c 'probe read ~/private'; probe read ~/private`,
			works: "ok\nok\nENOENT\n", refusal: "--home private needs a layer over the home, and this kernel lacks mount_setattr",
		},
		"the git gate": {
			can: guest.Overlays,
			script: `git init -q .; git init -q "$OUTSIDE/lib"; git -C "$OUTSIDE/lib" commit -q --allow-empty -m one
				airlock --git commit -c 'git commit -q --allow-empty -m one; git config user.name other; git config core.pager x; git gc -q
					git -c protocol.file.allow=always submodule -q add "$OUTSIDE/lib"; probe write lib/.git; probe remove .git/HEAD' 2>/dev/null
				git config --local --get-regexp 'name|pager' || :; airlock doctor | grep -c 'git commit, gate' || :`,
			works: "EROFS\nEROFS\nuser.name other\n1\n", fallback: "ok\nok\n0\n",
		},
		"a draft, applied and undone": {
			can: guest.Overlays,
			script: `mkdir -p old/deep; echo 1 >old/deep/file; airlock --draft d -c 'probe rename old new; echo 2 >>new/deep/file'; ls
				airlock draft apply d; cat new/deep/file; airlock undo; cat old/deep/file`,
			works:   "ok\nold\napplied d: 3 added, 0 modified, 3 removed\n1\n2\nundid d: 3 added, 0 modified, 3 removed\n1\n",
			refusal: "a draft needs an overlay, and this kernel lacks mount_setattr",
		},
		"a grant to a running sandbox": {
			can: guest.Overlays,
			script: `airlock start grant; trap 'airlock stop grant' EXIT; airlock allow grant --write "$OUTSIDE" >/dev/null
				airlock exec grant -- probe write "$OUTSIDE/new"; ls "$OUTSIDE"`,
			works: "ok\nnew\n", refusal: "mount_setattr",
		},
		"a limit on processors": {
			can: guest.CPUController,
			script: `airlock --cpus 0.5 -c 'cd "$(find /sys/fs/cgroup -path "*/airlock-*/limited")"; cat cpu.max
				i=0; while grep -q "nr_throttled 0" cpu.stat; do test $((i += 1)) -lt 1000 || exit; done'`,
			works: "50000 100000\n", refusal: "the cpu controller is not delegated",
		},
		"a bound on /tmp": {
			can:    guest.Bubblewrap != "0.4.1",
			script: `airlock --tmp-size 1M -c 'for dir in /tmp /dev/shm "$XDG_RUNTIME_DIR" /dev; do fallocate -l 2M "$dir/f" 2>/dev/null || echo full; done; probe write /tmp/g'`,
			works:  "full\nfull\nfull\nfull\nok\n", refusal: "lacks --size",
		},
		"a device": {
			can: true, script: `airlock --device /dev/fuse -c 'ls /dev/fuse; : <>/dev/fuse'`,
			works: "/dev/fuse\n",
		},
		"standard input is read-only": {
			can: guest.LandlockABI > 0, script: `: >"$OUTSIDE/in"; airlock -- probe write /proc/self/fd/0 <"$OUTSIDE/in"`,
			works: "EACCES\n", fallback: "ok\n",
		},
		"standard input cannot be truncated": {
			can: guest.LandlockABI >= 3, script: `echo text >"$OUTSIDE/in"; airlock -- probe truncate /proc/self/fd/0 <"$OUTSIDE/in"`,
			works: "EACCES\n", fallback: "ok\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := session(t)
			switch result := w.Finish(w.Program("sh", "-ec", f.script)); {
			case f.can:
				result.OK().Prints(f.works)
			case f.refusal != "":
				result.Refused(f.refusal)
			default:
				result.OK().Prints(f.fallback)
			}
		})
	}
}

func TestRuntimeSocketsAreOutOfReach(t *testing.T) {
	w := session(t)
	refusals := map[string]string{"/run/dbus/system_bus_socket": "EACCES\n", os.Getenv("XDG_RUNTIME_DIR") + "/bus": "EACCES\n"}
	for _, socket := range guest.Sockets {
		if refusals[socket] = "EACCES\n"; !guest.Overlays { // Without the mounter, a folder that cannot be listed is replaced by an empty one.
			refusals[socket] = "ENOENT\n"
		}
	}
	for socket, refusal := range refusals {
		connect := "probe unix " + socket
		w.Finish(w.Program("sh", "-c", connect)).Prints("ok\n")
		w.Sh(connect).OK().Prints(refusal)
		w.Sh(connect, "--unix-sockets", "any").OK().Prints(refusal) // Only the mounts hold here.
		w.Sh(connect, "--allow-socket", socket).OK().Prints("ok\n")
	}
}

func TestBrokerConnectsOnlyWhatIsAllowed(t *testing.T) {
	w := session(t)
	allowed, other := rig.Listen(t, w.Outside+"/allowed"), rig.Listen(t, w.Outside+"/other")
	w.Sh(`probe unix "$OUTSIDE/allowed"; probe unix "$OUTSIDE/other"`, "--allow-socket", w.Outside+"/allowed").OK().Prints("ok\nEACCES\n")
	if allowed() != 1 || other() != 0 {
		t.Error("the connections did not go where the command was told")
	}
}
