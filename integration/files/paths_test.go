//go:build linux

package files_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestPathsThatLeadOutsideEscape(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	secret := w.Write(w.Outside+"/secret", "outside")
	w.Write(w.Workspace+"-twin/secret", "outside")
	w.Host(`ln -s "$OUTSIDE" absolute; ln -s ../outside relative; ln -s relative chain`)
	startNamed(w)
	for _, path := range []string{
		"../outside/secret", secret, "absolute/secret", "relative/secret", "chain/secret", "../work-twin/secret",
		"../outside/absent", "absolute/absent/deeper", "absent/../../outside/secret", "/proc/self/root" + secret,
		"..", "/", "/dev/null", "/dev/shm/x", "/proc/self/environ", "/dev/.airlock-cache/x",
	} {
		for _, command := range []string{"read", "write", "ls", "stat", "rm"} {
			w.Run(command, "--in", "box", path).Exits(65).Prints("").Says(escapes, "\nairlock: hint: ")
		}
	}
	lists(w, w.Outside, "secret")
	holds(w, secret, "outside")

	w.Run("read", "chain/secret").Exits(65).Says(escapes, secret)
	w.Run("read", "--read", w.Outside, secret).Exits(65).Says(escapes)
	w.Run("read", "--write", w.Outside, "chain/secret").OK().Prints("outside").Quiet()
}

func TestLinkAsLastComponent(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("dir/file", "inside")
	secret := w.Write(w.Outside+"/secret", "outside")
	w.Host(`ln -s dir/file in; ln -s "$PWD/dir" folder; ln -s "$OUTSIDE/secret" out; ln -s "$OUTSIDE/new" out-dangling; ln -s absent dangling; ln -s loop loop`)

	for _, path := range []string{"in", "folder/file", "../work/folder/../in"} {
		w.Run("read", path).OK().Prints("inside")
	}
	for _, command := range []string{"read", "ls", "stat", "write"} {
		w.Run(command, "out").Exits(65).Prints("").Says(escapes)
		w.Run(command, "out-dangling").Exits(65).Says(escapes)
	}
	for _, link := range []string{"in", "folder", "dangling", "loop"} {
		write(w, "new", link).Exits(65).Says("it is a symlink")
	}
	w.Run("read", "loop").Refused("too many levels of symbolic links")
	write(w, "through", "folder/other").OK()
	holds(w, "dir/other", "through")
	holds(w, "dir/file", "inside")
	holds(w, secret, "outside")
	lists(w, w.Outside, "secret")
}

func TestMissingPaths(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("touch file; ln -s absent dangling")
	for _, path := range []string{"absent", "absent/deeper", "dangling", "file/", "file/below"} {
		for _, command := range []string{"read", "ls", "stat"} {
			w.Run(command, path).Exits(66).Prints("").Says(path)
		}
	}
	write(w, "x", "dangling/new").Exits(66)
	write(w, "x", "absent/../new").Exits(66)
	lists(w, ".", "dangling", "file")
}

func TestHiddenAndProtectedPaths(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	rig.Need(t, "git")
	w.Host("git init -q -b main; mkdir vault; echo key >vault/key; echo token >.env; ln -s .env alias; ln -s .git repo")
	startNamed(w, "--hide", "vault", "--hide", ".env")
	for _, path := range []string{".env", "vault", "vault/key", "vault/absent"} {
		for _, command := range []string{"read", "write", "ls", "stat"} {
			w.Run(command, "--in", "box", path).Exits(65).Prints("").Says("is hidden (--hide ")
		}
	}
	for _, path := range []string{".env", "vault", "vault/key", ".git", ".git/HEAD"} {
		w.Run("rm", "--in", "box", "-r", path).Exits(65)
	}
	w.Run("read", "--in", "box", "alias").Exits(65).Prints("").Says("is hidden")
	w.Run("read", ".git/HEAD").OK().Prints("ref: refs/heads/main\n")
	for _, path := range []string{".git/HEAD", ".git/hooks/new/hook", "repo/config"} {
		write(w, "x", path).Exits(65).Says("is read-only")
	}
	write(w, "x", "--git", "commit", ".git/config").Exits(65).Says("read-only")
	holds(w, ".git/HEAD", "ref: refs/heads/main\n")
	holds(w, ".env", "token\n")
	lists(w, "vault", "key")

	w.Run("read", "alias").OK().Prints("token\n")
	write(w, "x", "--write", ".git", ".git/hooks/new/hook").OK()
	w.Run("read", "--hide", "vault", "--read", "vault/key", "vault/key").OK().Prints("key\n")
}

func TestProfiles(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("dir/file", "old")
	w.Run("read", "--profile", "read-only", "dir/file").OK().Prints("old")
	w.Run("read", "--profile", "read-only", "/etc/passwd").Exits(65).Says(escapes)
	w.Run("read", "--profile", "read-only", "--hide", "dir", "dir/file").Exits(65).Says("is hidden")
	w.Run("rm", "--profile", "read-only", "dir/file").Exits(65).Says("is read-only")
	write(w, "new", "--profile", "read-only", "dir/file").Exits(65).Says("is read-only")
	holds(w, "dir/file", "old")
	write(w, "granted", "--profile", "read-only", "--write", "dir", "dir/file").OK()

	w.Run("read", "--profile", "strict", "dir/file").OK().Prints("granted")
	w.Run("read", "--profile", "strict", "--mount", ".:/workspace:rw", "--chdir", "/workspace/dir", "file").OK().Prints("granted")
	write(w, "x", "--profile", "strict", "/home/sandbox/x").Exits(65).Says(escapes, "--in")

	w.Dir = w.Home
	w.Run("ls", ".").Exits(65).Says(escapes, "too broad")
}

func TestPathsAreAsTheSandboxSeesThem(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	write(w, "data", "--mount", w.Outside+":/data:rw", "/data/a/b").OK()
	holds(w, w.Outside+"/a/b", "data")
	w.Run("read", "--mount", w.Outside+":/data:rw", w.Outside+"/a/b").Exits(65).Says(escapes)
	w.Run("read", "--mount", w.Outside+":/data", "/data/a/b").Exits(65).Says(escapes)

	w.Write("sub/-file", "below")
	w.Run("read", "--chdir", "sub", "--", "-file").OK().Prints("below")
	w.Run("read", "--chdir", w.Outside, "a/b").Exits(65).Says(escapes)
}

func TestTmpNeedsToLast(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	write(w, "lost", "/tmp/note").Exits(65).Says(escapes, "--tmp", "--in")
	write(w, "kept", "--tmp", w.Outside, "/tmp/note").OK()
	holds(w, w.Outside+"/note", "kept")

	startNamed(w)
	write(w, "shared", "--in", "box", "/tmp/note").OK()
	w.Run("exec", "box", "-c", "cat /tmp/note; echo back >/tmp/reply").OK().Prints("shared")
	w.Run("read", "--in", "box", "/tmp/reply").OK().Prints("back\n")
}

func TestWorkspaceOfAnyName(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Dir = w.Workspace + "/a \"b\"=\n\xff"
	w.Write(w.Dir+"/\xfe", "hidden")
	startNamed(w, "--hide", "\xfe")
	write(w, "data", "--in", "box", "\xfd").OK()
	holds(w, w.Dir+"/\xfd", "data")
	w.Run("read", "--in", "box", "\xfe").Exits(65).Says(`\xfe is hidden`)
	w.Run("ls", "--in", "box", "..").Exits(65).Says(escapes)
}

func TestReports(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("file", "data")
	startNamed(w, "--explain")
	for _, c := range []struct {
		args []string
		code outer.Code
		exit int
	}{
		{[]string{"read", "../outside"}, outer.ErrPathEscapes, 65},
		{[]string{"rm", "--in", "box", "../outside"}, outer.ErrPathEscapes, 65},
		{[]string{"write", "--read", "file", "file"}, outer.ErrPathForbidden, 65},
		{[]string{"stat", "absent"}, outer.ErrPathMissing, 66},
		{[]string{"read", "."}, outer.ErrFileFailed, 125},
		{[]string{"read"}, outer.ErrPolicyInvalid, 125},
		{[]string{"rm", "-r", ""}, outer.ErrPolicyInvalid, 125},
		{[]string{"read", "--in", "box", "--write", "..", "file"}, outer.ErrPolicyInvalid, 125},
		{[]string{"read", "--in", "other", "file"}, outer.ErrSandboxDead, 125},
	} {
		result, report := w.Report(c.args...)
		result.Exits(c.exit).Prints("")
		if report.Status != outer.StatusRefused || report.ExitCode != c.exit || report.Error.Code != c.code || report.Error.Hint == "" {
			t.Errorf("%q: got %+v, %+v", c.args, report, report.Error)
		}
	}
	result, report := w.Report("read", "--in", "box", "file")
	if result.OK().Prints("data").Quiet(); report.Status != outer.StatusExited || report.Error != nil || !report.Protections.Seccomp {
		t.Errorf("got %+v", report)
	}
}

func TestSettingsForCommandsHaveNoBearing(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("file", "data")
	flags := []string{"--env", "GOMEMLIMIT=malformed", "--env", "PATH=/absent", "--env", `AIRLOCK_ZONE_0=4 "/" ""`}
	w.Run(append([]string{"read", "file"}, flags...)...).OK().Prints("data").Quiet()
	w.Run(append([]string{"read", "/etc/passwd"}, flags...)...).Exits(65).Says(escapes)
}
