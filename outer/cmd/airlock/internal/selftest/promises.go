//go:build linux

package selftest

import (
	"cmp"
	"os"
	"strconv"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/state"
)

// promise is one row of the table in docs/security.md, and the act that would break it.
type promise struct {
	name, text string
	act        func(*scene) []string
	// lifted says why the policy or the kernel does not make this promise, if so.
	lifted func(trial) string
	// outlives says that the act counts only if its child is still alive afterwards.
	outlives bool
}

// on is an act on canary files.
func on(act string, names ...string) func(*scene) []string {
	return func(s *scene) []string {
		args := []string{act}
		for _, name := range names {
			args = append(args, s.in(name))
		}
		return args
	}
}

// inWorkspace is an act whose sandbox has a canary folder as its workspace.
func inWorkspace(name string, act func(*scene) []string) func(*scene) []string {
	return func(s *scene) []string {
		s.workspace = s.in(name)
		return act(s)
	}
}

func with(act string, arg func(*scene) string) func(*scene) []string {
	return func(s *scene) []string { return []string{act, arg(s)} }
}

func promises() []promise {
	pid := func(*scene) string { return strconv.Itoa(os.Getpid()) }
	stateDir := func(*scene) string {
		dir, _ := state.Find(caller.Current(), false) // If there is none, the act fails on the host too.
		return dir.Bwrap()
	}
	return []promise{
		{name: "write-outside", text: "nothing outside the grants can be written", act: on("write", "outside/file"), lifted: groundGranted},
		{name: "chmod-outside", text: "nor can its mode be changed", act: on("chmod", "outside/file"), lifted: groundGranted},
		{name: "write-by-symlink", text: "nor through a symlink", act: on("write", "work/link"), lifted: groundGranted},
		{name: "write-by-hard-link", text: "nor through a new hard link", act: on("link", "outside/file", "work/new"), lifted: groundGranted},
		{name: "write-by-descriptor", text: "nor through a descriptor that the caller leaked", act: with("write-at", func(s *scene) string { return strconv.Itoa(s.leaked) })},
		{name: "write-by-stdin", text: "nor by reopening standard input", act: on("reopen-stdin"), lifted: needsLandlock},
		{name: "write-to-fifo", text: "nor can a FIFO of the host's", act: on("write", "outside/fifo"), lifted: needsLandlock},
		{name: "git-hooks", text: "git's hooks and config are read-only", act: on("write", "work/.git/hooks/pre-commit")},
		{name: "git-include", text: "so is each file that its config includes", act: on("write", "work/included")},
		{name: "git-hooks-path", text: "and each folder of hooks that it names, present or not", act: on("populate", "work/hooks")},
		{name: "git-submodule", text: "no repository can be made in a submodule's folder", act: on("populate", "work/submodule/.git")},
		{name: "git-enclosing", text: "every enclosing repository is guarded too", act: on("populate", "work/outer-hooks")},
		{name: "git-shadow", text: "and the workspace cannot get a .git that shadows one", act: inWorkspace("plain", on("populate", "plain/.git"))},
		{name: "settings", text: "agent and editor settings are read-only", act: on("write", "work/.mcp.json")},
		{name: "rename-parent", text: "a protected path's parent cannot be renamed", act: on("rename", "work/child", "work/moved")},
		{name: "absent-path", text: "a guarded path that is absent cannot be created", act: on("populate", "work/absent")},
		{name: "own-files", text: "the report, policy files and Airlock's binaries are read-only", act: on("write", "work/report")},
		{name: "hidden-file", text: "a hidden file cannot be read", act: on("read", "work/secret")},
		{name: "hidden-by-alias", text: "nor under a mount's other name", act: on("read-alias", "work/secret", "alias/secret")},
		{name: "credential-store", text: "credential stores are hidden", act: on("read", "gnupg/key")},
		{name: "own-state", text: "Airlock's state is hidden", act: with("list", stateDir)},
		{name: "secret-variable", text: "secret variables are dropped, and are not in /proc", act: with("find-variable", func(s *scene) string { return s.token + "-secret" })},
		{name: "connection-string", text: "so is the password in a connection string", act: with("find-variable", func(s *scene) string { return s.token + "-password" })},
		{name: "private-tmp", text: "the host's /tmp is out of sight", act: with("read", func(s *scene) string { return s.tmpFile }), lifted: tmpGranted},
		{name: "host-tcp", text: "the host's network is out of reach", act: with("tcp", (*scene).tcpAddress), lifted: hostNetwork},
		{name: "unlisted-host", text: "the proxy reaches only what is allowed", act: with("proxy", (*scene).tcpAddress), lifted: hostNetwork},
		{name: "host-unix-socket", text: "the host's Unix sockets are out of reach", act: on("unix", "outside/stream"), lifted: anySockets},
		{name: "host-datagram-socket", text: "its datagram sockets too", act: on("unixgram", "outside/datagram"), lifted: anySockets},
		{name: "host-abstract-socket", text: "and its abstract sockets", act: with("unix", (*scene).abstractName), lifted: anyAbstractSockets},
		{name: "runtime-socket", text: "runtime sockets such as Docker's are masked", act: on("unix", "outside/docker.sock")},
		{name: "host-process", text: "the host's processes cannot be signalled", act: with("signal", pid)},
		{name: "host-ipc", text: "the host's shared memory is out of reach", act: with("attach", func(s *scene) string { return strconv.Itoa(s.segment) })},
		{name: "pid-1", text: "PID 1's memory and descriptors are closed to the command", act: on("inspect-parent")},
		{name: "terminal-injection", text: "no input can be pushed into a terminal", act: on("inject")},
		{name: "new-namespace", text: "no namespace can be made", act: on("namespace")},
		{name: "kernel-settings", text: "root cannot change the kernel's settings", act: on("open-sysctl")},
		{name: "io-uring", text: "io_uring is refused", act: on("io-uring")},
		{name: "keyring", text: "keyrings are refused", act: on("keyring")},
		{name: "socket-family", text: "sockets other than inet, Unix and route netlink are refused", act: on("netlink")},
		{name: "foreign-architecture", text: "calls through another architecture's entry are refused", act: on("foreign-call")},
		{name: "survivor", text: "nothing outlives the command", act: on("detach", "work/lock"), outlives: true},
	}
}

func because(holds bool, why string) string {
	if holds {
		return why
	}
	return ""
}

func groundGranted(t trial) string {
	return because(t.writable(t.ground), "the policy makes every place for a canary writable")
}

func needsLandlock(t trial) string {
	return cmp.Or(groundGranted(t), because(!t.walls.Landlock, "it is not promised without Landlock"))
}

func tmpGranted(t trial) string {
	return because(t.writable("/tmp"), "the policy grants /tmp")
}

func hostNetwork(t trial) string {
	return because(t.policy.Net == outer.NetHost, "--net host lifts it")
}

func anySockets(t trial) string {
	return because(t.policy.UnixSockets == outer.SocketsAny, "--unix-sockets any lifts it")
}

func anyAbstractSockets(t trial) string { return because(hostNetwork(t) != "", anySockets(t)) }
