//go:build linux

package inner_test

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

const (
	namespaces = "--unshare-all --unshare-user --cap-drop ALL --die-with-parent --ro-bind / / --dev /dev --proc /proc"
	apply      = "--apply-seccomp-then-exec"
)

// line prepares a program whose descriptors 3 and 4 are the workspace and the folder outside.
func line(t *testing.T, w *rig.World, program, words, script string) *exec.Cmd {
	t.Helper()
	words = strings.NewReplacer("INNER", rig.Bin("airlock-inner"), "WORK", w.Workspace, "OUT", w.Outside).Replace(words)
	args := strings.Fields(words)
	if script != "" {
		args = append(args, "sh", "-c", script)
	}
	cmd := w.Program(program, args...)
	for _, dir := range []string{w.Workspace, w.Outside} {
		file, err := os.Open(dir)
		rig.Must(t, err)
		t.Cleanup(func() { _ = file.Close() })
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	return cmd
}

func inner(t *testing.T, w *rig.World, flags, script string) rig.Result {
	t.Helper()
	return w.Finish(line(t, w, "bwrap", namespaces+" -- INNER "+flags+" --", script))
}

func TestHandWrittenLine(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Env = append(w.Env, "BWRAP_RUNTIME_SOCKET_DENIES=[]")
	const show = `echo $$ ${BWRAP_RUNTIME_SOCKET_DENIES-unset}; ls /proc/$$/fd; probe unix /absent; exit 4`
	inner(t, w, "--verify-fd-mount 3:WORK "+apply, show).Exits(4).Prints("2 unset\n0\n1\n2\nEPERM\n")

	asPID1 := line(t, w, "bwrap", namespaces+" --as-pid-1 -- INNER "+apply+" --", `trap 'exit 6' TERM; sleep 600 & probe read /proc/1/environ >&2; echo ready; wait`)
	running := w.Start(asPID1)
	rig.Must(t, unix.Kill(rig.Descendants(asPID1.Process.Pid)[0], unix.SIGTERM))
	running.Wait().Exits(6).Says("EACCES")

	w.Finish(line(t, w, "bwrap", namespaces+" -- INNER "+apply+" -- no-such-program", "")).Exits(127)
}

func TestMalformedArguments(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host(`ln -s . link; mkdir a:b`)
	const invalid = "invalid legacy bubblewrap fd mount"
	for flags, cause := range map[string]string{
		"--verify-fd-mount 3":                               invalid,
		"--verify-fd-mount x:WORK":                          invalid,
		"--verify-fd-mount +3:WORK":                         invalid,
		"--verify-fd-mount 1:WORK":                          invalid,
		"--verify-fd-mount 5:WORK":                          invalid,
		"--verify-fd-mount 3:work":                          invalid,
		"--verify-fd-mount 3:WORK --verify-fd-mount 3:WORK": invalid,
		"--verify-fd-mount 4:WORK":                          w.Workspace,
		"--verify-fd-mount 3:WORK/absent":                   w.Path("absent"),
		"--verify-fd-mount 3:WORK/link":                     w.Path("link"),
		"--verify-fd-mount 3:WORK/link/":                    w.Path("link"),
		"--verify-fd-mount 3:WORK/a:b":                      w.Path("a:b"),
		"--bogus":                                           "--bogus",
	} {
		inner(t, w, flags+" "+apply, "echo started").Refused(cause)
	}
	inner(t, w, "", "echo started").Refused(apply)
	inner(t, w, apply, "").Refused("command")
}

func TestForgedDenyList(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("mkdir -p ~/.docker/run")
	socket := w.Home + "/.docker/run/docker.sock"
	listener, err := net.Listen("unix", socket)
	rig.Must(t, err)
	defer listener.Close()
	base := slices.Clip(w.Env)
	for _, value := range []string{
		"", "null", "{}", `"/run/docker.sock"`, "[null]", "[1]", "[", "[] []", `["run/docker.sock"]`, `["/etc/passwd"]`,
		"[\"/\xff/.docker/run/docker.sock\"]", `["/\ud800/.docker/run/docker.sock"]`, `["/run/../run/docker.sock"]`, `["` + socket + `"]`,
	} {
		w.Env = append(base, "BWRAP_RUNTIME_SOCKET_DENIES="+value)
		inner(t, w, apply, "echo started").Refused("invalid bwrap runtime-socket deny handoff")
	}
	w.Env = append(base, `BWRAP_RUNTIME_SOCKET_DENIES=["/run/user/4242/bus", "`+socket+`"]`)
	w.Finish(line(t, w, "bwrap", namespaces+" --ro-bind /dev/null "+socket+" -- INNER "+apply+" --", "echo started")).OK().Prints("started\n")
}

func TestCapabilitiesAreRefused(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Finish(line(t, w, "bwrap", namespaces+" --cap-add CAP_SYS_ADMIN -- INNER "+apply+" --", "echo started")).Refused("capabilities")
}

func TestAirlockBwrap(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("file", "bound\n")
	run := func(chosen, words, script string) rig.Result {
		return w.Finish(line(t, w, rig.Bin("airlock"), "bwrap "+chosen+" "+namespaces+" "+words, script))
	}
	old := "--bwrap " + rig.LegacyBwrap()
	const use = `cat /mnt/a/file; probe write /mnt/a/file; probe write /mnt/b/file; ls /proc/$$/fd; echo $A`
	for _, chosen := range []string{"", old} {
		run(chosen, "--tmpfs /mnt --ro-bind-fd 3 /mnt/a --bind-fd 4 /mnt/b --setenv A --chdir -- INNER "+apply+" --", use).OK().Prints("bound\nEROFS\nok\n0\n1\n2\n--chdir\n")
	}
	run(old, "--ro-bind-fd 3 /mnt --tmpfs /mnt -- INNER "+apply+" --", "echo started").Refused("/mnt", "not the pinned object")

	for _, words := range []string{
		"--ro-bind-fd 3 /mnt", "--ro-bind-fd", "--ro-bind-fd x /mnt -- INNER " + apply, "--ro-bind-fd 2 /mnt -- INNER " + apply,
		"--ro-bind-fd 3 /mnt --bind-fd 3 /srv -- INNER " + apply, "--ro-bind-fd 3 mnt -- INNER " + apply, "--ro-bind-fd 3 /mnt --",
		"--ro-bind-fd 3 /mnt -- echo started", "--ro-bind-fd 3 /mnt -- INNER -- echo " + apply,
	} {
		run(old, words, "").Refused("invalid legacy bubblewrap fd mount")
	}
}
