//go:build linux

package policy_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestSecondProcfs(t *testing.T) {
	w := world(t, `mkdir -p "$OUTSIDE/a chroot/proc" $OUTSIDE/one jail/proc; ln -s "a chroot" $OUTSIDE/chroot`)
	const setup = `mount --rbind /proc $OUTSIDE/chroot/proc; mount --rbind /proc jail/proc; mount --bind /proc/$$ $OUTSIDE/one; test -r $OUTSIDE/one/cmdline`
	onHost(w, setup, `
		read $OUTSIDE/chroot/proc/1/cmdline EACCES
		read jail/proc/1/cmdline EACCES
		read $OUTSIDE/one/cmdline EACCES
		list $OUTSIDE/chroot ok
		read /proc/1/comm ok`)
	onHost(w, setup, "read /host/chroot/proc/1/cmdline EACCES\nlist /host/chroot ok", strict("--mount", w.Outside+":/host")...)
}

func TestRulesHoldUnderTheHostsBindMounts(t *testing.T) {
	w := world(t, "mkdir -p ~/.ssh $OUTSIDE/home $OUTSIDE/work $OUTSIDE/shm $OUTSIDE/part ~/.aws/sso .git/hooks; touch ~/.ssh/key ~/free .env")
	const setup = `mount --bind ~ $OUTSIDE/home; mount --bind . $OUTSIDE/work; mount --bind ~/.aws/sso $OUTSIDE/part
		mount -t tmpfs none /dev/shm; touch /dev/shm/segment; mount --bind /dev/shm $OUTSIDE/shm`
	onHost(w, setup, `
		read $OUTSIDE/home/.ssh/key EACCES
		list $OUTSIDE/home/.cache/airlock EACCES
		read $OUTSIDE/home/free ok
		list $OUTSIDE/part EACCES
		read $OUTSIDE/work/.env EACCES
		write $OUTSIDE/work/.git/hooks/x EROFS
		write $OUTSIDE/work/new ok
		read $OUTSIDE/shm/segment EACCES`, "--hide", ".env", "--write", w.Outside)
	onHost(w, setup, "read $OUTSIDE/home/.ssh/key ok", "--read", "~/.ssh")
	onHost(w, setup, "list $OUTSIDE/work EACCES\nwrite new ok", "--hide", w.Outside+"/work")
}

func TestHiddenFileWithAnotherHardLink(t *testing.T) {
	w := world(t, "touch .env lone; ln .env loot")
	w.Sh("probe read loot", "--hide", ".env").OK().Prints("ok\n").Says(w.Path(".env"), "another hard link")
	has(w, warnings(w, "true", "--hide", ".e*"), "another hard link")
	w.Sh("true", flags("--hide .env --hide loot --hide lone")...).OK().Quiet()
	w.Sh("true", "--read", ".env").OK().Quiet()
}

func TestUserKnownOnlyToAService(t *testing.T) {
	w := world(t, "mkdir -p $OUTSIDE/account/.ssh; touch $OUTSIDE/account/.ssh/key; echo nobody:x:65534:65534::/:/bin/false >$OUTSIDE/passwd; echo nogroup:x:65534: >$OUTSIDE/group")
	w.Write(w.Outside+"/getent", `#!/bin/sh
echo "$1" >>`+w.Outside+`/asked
case $1 in
passwd) echo "remote:hash:$2:1:Remote User:`+w.Outside+`/account:/bin/sh" ;;
group) shift; for id; do echo "staff:*:$id:alice,bob"; done ;;
esac`)
	const service = "mount --bind $OUTSIDE/getent /usr/bin/getent\n"
	const unlisted = service + "mount --bind $OUTSIDE/passwd /etc/passwd; mount --bind $OUTSIDE/group /etc/group"
	w.Finish(w.OnOtherHost(service, "-c", "true")).OK()
	if w.Exists(w.Outside + "/asked") {
		t.Error("getent was run for a user who is in /etc/passwd")
	}
	for _, profile := range []string{"workspace", "strict"} {
		w.Finish(w.OnOtherHost(unlisted, "--profile", profile, "-c", "whoami; id -gn; id -un 65534; ! grep -e hash -e alice /etc/passwd /etc/group")).
			OK().Prints("remote\nstaff\nnobody\n").Quiet()
	}
	onHost(w, unlisted, "read $OUTSIDE/account/.ssh/key EACCES")
	w.Write(w.Outside+"/getent", "#!/bin/sh\nexit 2") // As in a container that is run under any number.
	w.Finish(w.OnOtherHost(unlisted, "-c", "cat /etc/passwd")).OK().Prints(w.Read(w.Outside + "/passwd")).Quiet()
}

func TestPrivateRuntimeDir(t *testing.T) {
	w := world(t, "mkdir -p $OUTSIDE/run/podman; touch $OUTSIDE/run/tool")
	run := w.Outside + "/run"
	w.Sh(`echo "${XDG_RUNTIME_DIR-unset}"`).OK().Prints("unset\n")
	w.Env = append(w.Env, "XDG_RUNTIME_DIR="+run)
	socket := socketAt(w, run+"/podman/podman.sock")
	before := tree(w, run)

	w.Sh(`cd $XDG_RUNTIME_DIR; ls -A; printf '#!/bin/sh\necho ran' >recipe; chmod +x recipe; ./recipe`).OK().Prints("ran\n")
	if rig.Current() != rig.Legacy {
		w.Sh("stat -c %a $XDG_RUNTIME_DIR").OK().Prints("700\n")
	}
	expect(w, "read $XDG_RUNTIME_DIR/recipe ENOENT\nread $OUTSIDE/run/tool ok\nunix $XDG_RUNTIME_DIR/podman/podman.sock ENOENT")
	expect(w, "unix $XDG_RUNTIME_DIR/podman/podman.sock ok\nunix "+socket+" ok\nwrite $XDG_RUNTIME_DIR/podman/new ok", "--allow-socket", socket)
	same(w, tree(w, run), before)
	w.Sh("touch $XDG_RUNTIME_DIR/kept; echo $XDG_RUNTIME_DIR", "--write", run).OK().Prints(run + "\n")
}

func TestLikelyMistakesInPaths(t *testing.T) {
	w := world(t, "mkdir secrets ~/notes; touch .env secrets/key")
	for name, advice := range map[string]string{
		"$HOME/notes": "variables", "${HOME}/notes": "variables", "$HOME/*.pem": "variables", "%USERPROFILE%/notes": "variables",
		".env,secrets": "one path", ".env;secrets": "one path", ".env secrets": "one path", ".env:secrets": "one path", ".env*,*.pem": "one path",
		".env ": "space", " .env": "space", ".env\r": "space", "\ufeff.env": "invisible",
		"'.env'": "quotes", `secrets\key`: "separated by /", "/.env": "leading /", "!.env": "--hide-except", "file://" + w.Path(".env"): "URL",
	} {
		result, report := w.Report("run", "--hide", name, "-c", "true")
		result.OK().Says(advice)
		has(w, strings.Join(report.Warnings, "\n"), advice)
	}
	w.Sh("true", "--read", "$HOME/notes").OK().Says("--read", "variables")
	w.Sh("true", "--policy", w.Write(w.Outside+"/p.json", `{"hide": ".env "}`)).OK().Says(`".env "`)
	w.Write("a, $b [c] ", "")
	w.Sh("true", "--hide", "absent", "--hide", "My Notes", "--hide", "*.{pem,key}", "--hide", "/absent", "--hide", "a, $b [c] ").OK().Quiet()
}

func TestHideExcept(t *testing.T) {
	rig.Need(t, "git")
	w := world(t, "git init -q; mkdir api; echo x | tee .env .env.example api/.env.example; git add .env.example api; git commit -qm first; echo '.env' >.git/info/exclude")
	w.Sh("probe read .env.example", "--hide", ".env*").OK().Prints("EACCES\n").Says("git tracks", "--hide-except .env.example")
	w.Sh("probe read .env; echo y >.env.example; git add -A; git diff --cached --name-only", flags("--hide .env* --hide-except .env.example --git commit")...).
		OK().Prints("EACCES\n.env.example\n").Quiet()
	expect(w, "read api/.env.example ok\nread .env.example ok\nread .env EACCES", flags("--hide **/.env* --hide-except **/*.example")...)
	expect(w, "read .env.example EACCES", flags("--hide .env.example --hide-except .env.example")...)
	w.Host("ln -s .env .env.sample; ln -s . here")
	expect(w, "read .env EACCES\nread .env.sample EACCES", flags("--hide .env* --hide-except .env.sample")...)
	refusal(w, flags("--hide .env* --hide-except here/.env"), "policy-invalid", "symlink")
	refusal(w, flags("--hide .env* --hide-except [x"), "policy-invalid", "[x")
}

// The wrapper stands for a host that removes the path between the survey and the mount.
func TestNothingAppearsWhereTheHostRemovedAPath(t *testing.T) {
	rig.OnlyNative(t)
	for name, c := range map[string]struct{ flags, removed string }{
		"file":          {"--hide .env", ".env"},
		"folder":        {"--hide a/b", "a/b"},
		"file's folder": {"--hide a/b/key", "a/b"},
		"file's anchor": {"--hide a/b/key", "a"},
		"mount":         {"--mount ../outside:WORK/a/b", "a/b"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t, "mkdir -p a/b; echo secret | tee .env a/b/key")
			wrapper := w.Write(w.Root+"/bwrap", "#!/bin/sh\nPATH=/usr/bin:/bin\n[ $1 = --help ] || rm -rf "+w.Path(c.removed)+"\nexec bwrap \"$@\"\n")
			result := w.Sh("true", flags(strings.ReplaceAll(c.flags, "WORK", w.Workspace)+" --bwrap "+wrapper)...)
			if w.Exists(c.removed) {
				t.Errorf("%s is back:\n%v", c.removed, result)
			}
		})
	}
	t.Run("an empty file of the user's stays", func(t *testing.T) {
		w := world(t, "touch .env; chmod 444 .env")
		expect(w, "read .env EACCES", "--hide", ".env")
		same(w, w.Read(".env"), "")
	})
}
