//go:build linux

package policy_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestWorkspaceProfile(t *testing.T) {
	w := world(t, "touch $OUTSIDE/a")
	hosts := underTmp(t)
	expect(w, "write a ok\nread $OUTSIDE/a ok\nwrite $OUTSIDE/a EROFS\nlist "+hosts+" ENOENT\nwrite /tmp/a ok\nwrite /dev/shm/a ok")
	expect(w, "read /tmp/a ENOENT\nread /dev/shm/a ENOENT")
	expect(w, "write a EROFS", "--chdir", w.Outside)
	w.Dir = hosts
	w.Sh("echo x >a; pwd").OK().Prints(hosts + "\n")
	same(w, w.Read(hosts+"/a"), "x\n")
}

func TestReadOnlyProfile(t *testing.T) {
	w := world(t, "mkdir out; touch a")
	expect(w, "read a ok\nwrite a EROFS\nwrite /tmp/a ok\nwrite out/a ok", flags("--profile read-only --write out")...)
}

func TestStrictProfile(t *testing.T) {
	w := world(t, "mkdir .git; touch $OUTSIDE/a $OUTSIDE/b")
	expect(w, `
		write a ok
		write .git/x EROFS
		list `+w.Home+` ENOENT
		read ../outside/a ok
		read ../outside/b ENOENT
		write /a EROFS
		write ~/a ok`, strict("--read", w.Outside+"/a")...)
	w.Sh("ls -A ~; echo $OUTSIDE", "--profile", "strict").OK().Prints("\n")
}

func TestContainerLayout(t *testing.T) {
	rig.Need(t, "git")
	w := world(t, "mkdir -p ~/.claude ~/bin ~/project; cd ~/project; git init -q; touch .env")
	w.Env = append(w.Env, "PATH="+w.Home+"/bin:/usr/bin:/bin", "XDG_CACHE_HOME="+w.Home+"/.cache", "OLDPWD="+w.Home)
	layout := flags("--profile strict --mount " + w.Home + "/project:/workspace:rw --chdir /workspace")
	for _, w.Dir = range []string{w.Home, w.Home + "/project", w.Outside, "/"} {
		seen := w.Sh("pwd; ls /home; ls -A ~; touch made; git status -s; env; ls /", layout...).OK().Quiet().Stdout
		if !strings.HasPrefix(seen, "/workspace\nsandbox\n?? .env\n?? made\n") || strings.Contains(seen, w.Root) || strings.Contains(seen, "\nvar\n") {
			t.Fatalf("started in %s, the host shows:\n%s", w.Dir, seen)
		}
	}
	expect(w, "write .git/config EROFS\nwrite .claude/x EROFS\nread .env EACCES\nwrite lock/x EROFS", strict(append(layout, "--hide", ".env", "--read", "lock")...)...)
	w.Sh("git add made && git -c user.name=a -c user.email=a@b commit -qm made && ! git config a.b c", append(layout, "--git", "commit")...).OK()
	w.Sh("git config a.b c", append(layout, "--write", ".git")...).OK()
	same(w, w.Host("ls -A ~/project"), ".env\n.git\nmade\n")
	expect(w, "write made EROFS", strict("--mount", w.Home+"/project:/workspace", "--chdir", "/workspace")...)
}

func TestMountNeedsNoDestinationOnTheHost(t *testing.T) {
	w := world(t, "touch a $OUTSIDE/f ~/neighbour")
	before := tree(w, ".")
	for _, dest := range []string{"/data", "/data/deep/er", "/usr/airlock-data", w.Home + "/new/data", "/tmp/data", w.Path("vendor/data")} {
		expect(w, "read "+dest+"/f ok\nwrite "+dest+"/f EROFS\nread ~/neighbour ok\nwrite ~/x EROFS\nwrite /x EROFS\nwrite a ok", "--mount", w.Outside+":"+dest)
		expect(w, "write "+dest+"/f ok", "--mount", w.Outside+":"+dest+":rw")
		if w.Exists(dest) {
			t.Fatalf("%s was left on the host", dest)
		}
	}
	same(w, tree(w, "."), before)
	expect(w, "read /etc/airlock-file ok", "--mount", w.Outside+"/f:/etc/airlock-file")
	refusal(w, flags("--mount "+w.Outside+"/f:"+w.Path("absent")), "policy-invalid", "cannot mount a file")
	refusal(w, flags("--mount absent:/data:rw"), "path-vanished", w.Path("absent"))
}

func TestTmp(t *testing.T) {
	w := world(t, "mkdir ~/.claude")
	w.Sh("echo kept >/tmp/a", "--tmp", w.Outside).OK()
	w.Dir = underTmp(t)
	w.Sh("cat /tmp/a; touch b", "--tmp", w.Outside).OK().Prints("kept\n")
	same(w, w.Host("ls -A $OUTSIDE; ls -A"), "a\nb\n")
}

func TestBroadFoldersAreNotWorkspacesByDefault(t *testing.T) {
	w := world(t, "touch ~/.bashrc")
	for _, w.Dir = range []string{"/", w.Root, w.Home} {
		result := w.Sh("pwd; probe write ~/a; probe write /tmp/a").OK().Prints(w.Dir + "\nEROFS\nok\n").Says("--workspace")
		if strings.Count(result.Stderr, "\n") != 1 {
			t.Fatalf("want one line:\n%v", result)
		}
	}
	expect(w, "write ~/a ok\nwrite ~/.bashrc EROFS", "--workspace", w.Home)
}
