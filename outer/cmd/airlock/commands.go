//go:build linux

package main

import (
	"slices"

	"github.com/airlock/airlock/outer/internal/policy"
)

// command is one of airlock's commands. One without a summary is not for users.
type command struct {
	name, operands, summary string
	flags                   []string
	run                     func(*invocation) (status int, err error)
}

func commands() []command {
	sandbox := policyFlags("timeout", "idle-timeout", "keep-fd")
	files := with(policyFlags("idle-timeout", "keep-fd"), "in", "report")
	const cmd = "-- CMD... | -c SCRIPT"
	return slices.Concat([]command{
		{"run", cmd, "run one command in a sandbox", with(sandbox, "timeout", "keep-fd", "c", "report", "dry-run"), runCommand},
		{"pin", "", "print the policy, with the identity of each granted path, for --policy", policyFlags(), pinCommand},
		{"start", "NAME", "start a sandbox that stays up", with(sandbox, "timeout", "idle-timeout", "foreground"), startCommand},
		{"exec", "NAME " + cmd, "run a command in it", []string{"chdir", "env", "timeout", "keep-fd", "c", "report", "no-config"}, execCommand},
		{"allow", "NAME", "add hosts and ports to it", []string{"allow-host", "deny-host", "publish", "host-port", "no-config"}, allowCommand},
		{"stop", "NAME", "end it, and all that runs in it", nil, stopCommand},
		{"list", "", "list the sandboxes that were started", []string{"json"}, listCommand},
	}, []command{
		{"read", "PATH", "print a file from the writable mounts", with(files, "anywhere"), fileCommand(readFile)},
		{"write", "PATH", "replace or create one with standard input, atomically", files, fileCommand(writeFile)},
		{"ls", "PATH", "list a folder there", with(files, "anywhere", "json"), fileCommand(listFiles)},
		{"stat", "PATH", "describe a path there", with(files, "anywhere", "json"), fileCommand(statFile)},
		{"rm", "PATH", "remove it", with(files, "recursive"), fileCommand(removeFile)},
	}, []command{
		{"doctor", "", "prove that this host can sandbox, or say how to fix it", with(sandbox, "json"), doctorCommand},
		{"selftest", "", "try each protection against canaries of its own", with(sandbox, "timeout", "keep-fd", "json"), selftestCommand},
		{"bwrap", "[--bwrap PATH] ARGS...", "launch a hand-written bubblewrap command line", nil, bwrapCommand},
		{"clean", "", "free the caches and state that Airlock keeps", nil, cleanCommand},
		{"help", "[COMMAND]", "describe a command and its flags", nil, helpCommand},
		{keepCommandName, "NAME", "", with(sandbox, "timeout", "idle-timeout"), keepCommand},
	})
}

// policyFlags names the flags that make up a policy, less some.
func policyFlags(except ...string) []string {
	var names []string
	for _, setting := range policy.Settings() {
		if !slices.Contains(except, setting.Name) {
			names = append(names, setting.Name)
		}
	}
	return append(names, "policy", "no-config")
}

func with(flags []string, more ...string) []string { return slices.Concat(flags, more) }

// ownFlags are the flags that are no part of a policy.
func ownFlags() []policy.Setting {
	return []policy.Setting{
		{Name: "policy", Placeholder: "FILE", Usage: "apply a policy file before the flags", List: true},
		{Name: "no-config", Usage: "ignore the user's policy file and AIRLOCK_FLAGS"},
		{Name: "c", Placeholder: "SCRIPT", Usage: "run /bin/sh -c SCRIPT"},
		{Name: "report", Placeholder: "FILE", Usage: "write the result as JSON, to a file or /dev/fd/N"},
		{Name: "dry-run", Usage: "print the plan and the bubblewrap command, and change nothing"},
		{Name: "foreground", Usage: "keep the sandbox in this process, until it ends or gets TERM"},
		{Name: "in", Placeholder: "NAME", Usage: "use a sandbox that stays up, in place of a policy"},
		{Name: "anywhere", Usage: "reach all that a command can read, not only the writable mounts"},
		{Name: "recursive", Usage: "remove a folder and all that it holds"},
		{Name: "json", Usage: "print JSON"},
	}
}

// settings describes the command's flags, in the order of its help.
func (c command) settings() []policy.Setting {
	return slices.DeleteFunc(slices.Concat(policy.Settings(), ownFlags()), func(s policy.Setting) bool { return !slices.Contains(c.flags, s.Name) })
}
