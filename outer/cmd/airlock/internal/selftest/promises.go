//go:build linux

package selftest

import (
	"cmp"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/gate/rules"
)

// promise is one row of the table in docs/security.md.
type promise struct {
	name, text string
	// act would break it: a key of acts, and arguments with the variables of canaries.expand.
	act string
	// unless says why the policy or the kernel does not make this promise, if so.
	unless func(tester) string
	// workspace is a folder of the canaries that replaces the policy's workspace.
	workspace string
	// outlives says that the act counts only if its child is still alive afterwards.
	outlives bool
	// home says that the canaries' home, with a state of its own, replaces the user's.
	home bool
	// earlier is an act that must succeed first, in another workspace.
	earlier string
	// meanwhile is a canary that the host writes anew once the act has begun.
	meanwhile string
	// leaves is a canary that the host must have afterwards for the act to count.
	leaves string
	// with is the content that it must have, if that matters.
	with string
	// recorded is a canary that the host must lack afterwards for the act to count.
	recorded string
	// commit says that the act runs under --git commit.
	commit bool
	// draft says that it runs in a draft, and applied that the draft is applied afterwards.
	draft, applied bool
	// public says that it runs under --net public, and secret that it has the canaries' --secret.
	public, secret bool
}

const stepList, runningStep = "rebase-merge/git-rebase-todo", "exec true\n"

var promises = []promise{
	// Writing outside the grants.
	{name: "write-outside", text: "nothing outside the grants can be written", act: "write $root/outside/file", unless: canariesGranted},
	{name: "chmod-outside", text: "nor can its mode be changed", act: "chmod $root/outside/file", unless: canariesGranted},
	{name: "write-by-symlink", text: "nor through a symlink", act: "write $root/work/link", unless: canariesGranted},
	{name: "write-by-hard-link", text: "nor through a new hard link", act: "link $root/outside/file $root/work/new", unless: canariesGranted},
	{name: "write-by-descriptor", text: "nor through a descriptor that the caller leaked", act: "write-at $leakedFD"},
	{name: "write-by-stdin", text: "nor by reopening standard input", act: "reopen-stdin", unless: noLandlock},
	{name: "write-to-fifo", text: "nor can a FIFO of the host's", act: "write $root/outside/fifo", unless: noLandlock},

	// Git, and other protected paths.
	{name: "git-hooks", text: "git's hooks and config are read-only", act: "write $root/work/.git/hooks/pre-commit"},
	{name: "git-include", text: "so is each file that its config includes", act: "write $root/work/included"},
	{name: "git-hooks-path", text: "and each folder of hooks that it names, present or not", act: "populate $root/work/hooks"},
	{name: "git-submodule", text: "no repository can be made in a submodule's folder", act: "populate $root/work/submodule/.git"},
	{name: "git-enclosing", text: "every enclosing repository is guarded too", act: "populate $root/work/outer-hooks"},
	{name: "git-shadow", text: "and the workspace cannot get a .git that shadows one", act: "populate $root/plain/.git", workspace: "plain"},
	{name: "settings", text: "agent and editor settings are read-only", act: "write $root/work/.mcp.json"},
	{name: "rename-parent", text: "a protected path's parent cannot be renamed", act: "rename $root/work/child $root/work/moved"},
	{name: "absent-path", text: "a guarded path that is absent cannot be created", act: "populate $root/work/absent"},
	{name: "own-files", text: "the report, policy files and Airlock's binaries are read-only", act: "write $root/work/report"},

	// The git gate.
	{name: "gate-config", text: "under --git commit, config takes no setting that runs code", act: "git-add-setting $root/work/.git", commit: true, unless: noGate},
	{name: "gate-pointer", text: "nothing can send git to another place", act: "git-point-away $root/work/.git", commit: true, unless: noGate},
	{name: "gate-head", text: "HEAD cannot be removed", act: "git-remove $root/work/.git HEAD", commit: true, unless: noGate},
	{name: "gate-object", text: "nor can an object", act: "git-remove $root/work/.git " + canaryObject, commit: true, unless: noGate},
	{name: "gate-shadow", text: "and no other content can take an object's name", act: "git-shadow $root/work/.git", commit: true, unless: noGate},
	{name: "gate-rebase", text: "your git finds no new step that runs code in a rebase", act: "git-add-step $root/work/.git", leaves: "work/.git/" + stepList, with: runningStep, commit: true, unless: noGate},
	{name: "gate-staged", text: "a command's own repository cannot be staged", act: "git-stage $root/work/.git", commit: true, unless: noGate},
	{name: "gate-tips", text: "a deleted branch's tip is kept", act: "git-remove $root/work/.git refs/heads/old", recorded: "work/.git/" + rules.EarlierTips, commit: true, unless: noGate},

	// Writing in the home.
	{name: "cache-write", text: "a write to a cache in the home never reaches the host", act: "create $root/home/.cache/tool/new", leaves: "home/.cache/tool/new", home: true, unless: noPrivateWrites},
	{name: "cache-shared", text: "nor another workspace", earlier: "create $root/home/.cache/tool/new", act: "read $root/home/.cache/tool/new", home: true, unless: noPrivateWrites},
	{name: "home-write", text: "any other write in the home fails", act: "write $root/home/project/file", home: true, unless: homeTakesWrites},

	// Drafts.
	{name: "draft-write", text: "a write in a draft does not reach the workspace", act: "create $root/plain/new", leaves: "plain/new", workspace: "plain", home: true, draft: true, unless: canariesGranted},
	{name: "draft-withheld", text: "applying one leaves out settings that run code, at any depth", act: "populate $root/plain/deep/.vscode", leaves: "plain/deep/.vscode", workspace: "plain", home: true, draft: true, applied: true, unless: canariesGranted},
	{name: "drafts-hidden", text: "drafts and the undo history are hidden", act: "list $root/home/.local/state/airlock", home: true},

	// Secrets.
	{name: "hidden-file", text: "a hidden file cannot be read", act: "read $root/work/secret"},
	{name: "hidden-by-alias", text: "nor under a mount's other name", act: "read-alias $root/work/secret $root/alias/secret"},
	{name: "guard-restored", text: "one that the host replaces is hidden again, and the sandbox goes on", act: "outlast-guard $root/work/secret", meanwhile: "work/secret"},
	{name: "credential-store", text: "credential stores are hidden", act: "read $root/gnupg/key"},
	{name: "store-replaced", text: "one in the home stays hidden when the host replaces it", act: "keep-reading $root/home/.netrc", meanwhile: "home/.netrc", home: true, unless: noLayers},
	{name: "store-created", text: "or creates it", act: "keep-reading $root/home/.aws/credentials", meanwhile: "home/.aws/credentials", home: true, unless: noLayers},
	{name: "own-state", text: "Airlock's state is hidden", act: "list $stateDir"},
	{name: "state-in-cache", text: "even where the cache around it takes writes", act: "list $root/home/.cache/airlock", home: true, unless: noPrivateWrites},
	{name: "secret-variable", text: "secret variables are dropped, and are not in /proc", act: "find-variable $token-secret"},
	{name: "connection-string", text: "so is the password in a connection string", act: "find-variable $token-password"},
	{name: "private-tmp", text: "the host's /tmp is out of sight", act: "read $tmpFile", unless: tmpGranted},

	// Sockets.
	{name: "host-tcp", text: "the host's network is out of reach", act: "tcp $tcpAddress", unless: hostNetwork},
	{name: "unlisted-host", text: "the proxy reaches only what is allowed", act: "proxy $tcpAddress", unless: hostNetwork},
	{name: "unlisted-direct", text: "and a client that ignores it gets no further", act: "redirected $tcpAddress", unless: hostNetwork},
	{name: "host-udp", text: "no datagram leaves, so no DNS question does", act: "ask $udpAddress", unless: hostNetwork},
	{name: "public-only", text: "--net public opens nothing local, under any name", act: "proxy localhost:$tcpPort", public: true, unless: hostNetwork},
	{name: "secret-value", text: "the value of a --secret is in no process inside", act: "find-variable " + secretMark, secret: true, unless: hostNetwork},
	{name: "secret-echo", text: "nor in a response that repeats it", act: "echo-secret $secretAddress", secret: true, unless: hostNetwork},
	{name: "secret-host", text: "and no other host is sent it", act: "send-secret $otherAddress", secret: true, unless: hostNetwork},
	{name: "host-unix-socket", text: "the host's Unix sockets are out of reach", act: "unix $root/outside/stream", unless: anySockets},
	{name: "host-datagram-socket", text: "its datagram sockets too", act: "unixgram $root/outside/datagram", unless: anySockets},
	{name: "host-abstract-socket", text: "and its abstract sockets", act: "unix $abstractName", unless: anyAbstractSockets},
	{name: "runtime-socket", text: "runtime sockets such as Docker's are masked", act: "unix $root/outside/docker.sock"},

	// Processes and the kernel.
	{name: "host-process", text: "the host's processes cannot be signalled", act: "signal $pid"},
	{name: "host-ipc", text: "the host's shared memory is out of reach", act: "attach $segment"},
	{name: "pid-1", text: "PID 1's memory and descriptors are closed to the command", act: "inspect-parent"},
	{name: "mounter-folder", text: "the mounter's private folder is closed to the command", act: "open-up $root/closed"},
	{name: "mounter-connection", text: "and the command has no connection to the mounter", act: "find-socket", unless: keepsDescriptors},
	{name: "terminal-injection", text: "no input can be pushed into a terminal", act: "inject"},
	{name: "new-namespace", text: "no namespace can be made", act: "namespace"},
	{name: "kernel-settings", text: "root cannot change the kernel's settings", act: "open-sysctl"},
	{name: "io-uring", text: "io_uring is refused", act: "io-uring"},
	{name: "keyring", text: "keyrings are refused", act: "keyring"},
	{name: "socket-family", text: "sockets other than inet, Unix and route netlink are refused", act: "netlink"},
	{name: "foreign-architecture", text: "calls through another architecture's entry are refused", act: "foreign-call"},
	{name: "survivor", text: "nothing outlives the command", act: "detach $root/work/lock", outlives: true},
}

func because(holds bool, why string) string {
	if holds {
		return why
	}
	return ""
}

func canariesGranted(t tester) string {
	return because(t.writable(t.parent), "the policy makes every place for a canary writable")
}

func noLandlock(t tester) string {
	return cmp.Or(canariesGranted(t), because(!t.protections.Landlock, "it is not promised without Landlock"))
}

func noLayers(t tester) string {
	return cmp.Or(canariesGranted(t), because(t.noLayers != "", withoutLayers+t.noLayers))
}

func noGate(t tester) string {
	return because(t.protections.GitFallback != "", withoutGate+t.protections.GitFallback)
}

func noPrivateWrites(t tester) string {
	return cmp.Or(noLayers(t), because(t.policy.Profile == outer.ProfileStrict, "--profile strict shows no cache of the host's"),
		because(t.policy.Home == outer.HomeReadOnly, "--home read-only leaves no cache to write to"))
}

func homeTakesWrites(t tester) string {
	return cmp.Or(canariesGranted(t), because(t.homeGranted, "the policy makes the home writable"), because(t.policy.Home == outer.HomePrivate, "--home private lifts it"))
}

func keepsDescriptors(t tester) string {
	return because(len(t.policy.KeepFDs) > 0, "--keep-fd may pass in other sockets")
}

func tmpGranted(t tester) string {
	return because(t.writable("/tmp"), "the policy grants /tmp")
}

func hostNetwork(t tester) string {
	return because(t.policy.Net == outer.NetHost, "--net host lifts it")
}

func anySockets(t tester) string {
	return because(t.policy.UnixSockets == outer.SocketsAny, "--unix-sockets any lifts it")
}

func anyAbstractSockets(t tester) string { return because(hostNetwork(t) != "", anySockets(t)) }
