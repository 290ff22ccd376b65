// Package cmdline declares airlock's commands and their flags. The parser,
// help, the man page and the completions all follow from it.
package cmdline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/policy"
)

// Command is one of airlock's commands.
type Command struct {
	Name     string
	Operands string
	Summary  string

	settings policy.Commands // it takes the policy's settings that are for these
	own      string          // and these of ownFlags
}

const (
	commandOperands = "-- CMD... | -c SCRIPT"
	fileFlags       = "policy no-config in report"
	everySetting    = ^policy.Commands(0)
)

// Commands lists the commands, in the order of help.
var Commands = []Command{
	{"run", commandOperands, "run one command in a sandbox", policy.Run, "policy no-config c report dry-run"},
	{"agent", "[NAME [-- ARGS...]]", "run a coding agent with a policy that fits it, or list them", policy.Run, "policy no-config report dry-run json"},
	{"pin", "", "print the policy, with the identity of each granted path, for --policy", everySetting, "policy no-config"},
	{"start", "NAME", "start a sandbox that stays up", policy.Start, "policy no-config foreground"},
	{"exec", "NAME " + commandOperands, "run a command in it", policy.Exec, "no-config c report"},
	{"allow", "NAME", "add hosts, ports and paths to it", policy.Allow, "no-config"},
	{"stop", "NAME", "end it, and all that runs in it", 0, ""},
	{"list", "", "list the sandboxes that were started", 0, "json"},

	{"read", "PATH", "print a file from the writable mounts", policy.Files, fileFlags + " anywhere"},
	{"write", "PATH", "replace or create one with standard input, atomically", policy.Files, fileFlags},
	{"ls", "PATH", "list a folder there", policy.Files, fileFlags + " anywhere json"},
	{"stat", "PATH", "describe a path there", policy.Files, fileFlags + " anywhere json"},
	{"rm", "PATH", "remove it", policy.Files, fileFlags + " recursive"},

	{"draft", "list | diff NAME [PATH...] | apply NAME [PATH...] | discard NAME", "review and settle the drafts that --draft has made", policy.Drafts, "policy no-config stat all force json"},
	{"undo", "", "take back the last `draft apply` or --undoable", policy.Drafts, "policy no-config force json"},

	{"serve", "", "offer all of this to a program, as JSON-RPC on the standard streams", 0, ""},
	{"mcp", "", "give a host of the Model Context Protocol one sandbox as tools", policy.Start, "policy no-config"},

	{"doctor", "", "prove that this host can sandbox, or say how to fix it", policy.Doctor, "policy no-config json"},
	{"selftest", "", "try each protection against canaries of its own", policy.Run, "policy no-config json"},
	{"bwrap", "[--bwrap PATH] ARGS...", "launch a hand-written bubblewrap command line", 0, ""},
	{"clean", "", "free the layers, caches and state that Airlock keeps", 0, "drafts"},
	{"help", "[COMMAND]", "describe a command and its flags", 0, ""},
}

// Variable describes AIRLOCK_FLAGS, which is parsed like a command's arguments.
var Variable = Command{Name: "run", settings: everySetting, own: "policy"}

// Flags lists the command's flags, in the order of its help.
func (c Command) Flags() (flags []Flag) {
	for _, s := range policy.Settings() {
		if s.TakenBy&c.settings != 0 {
			flags = append(flags, Flag{Long: s.Name, Usage: s.Usage, Syntax: s.Syntax, IsSetting: true})
		}
	}
	own := strings.Fields(c.own)
	for _, flag := range ownFlags {
		if slices.Contains(own, flag.Name()) {
			flags = append(flags, flag)
		}
	}
	return flags
}

// Synopsis is the command's line of usage.
func (c Command) Synopsis() string {
	line := "airlock " + c.Name
	if len(c.Flags()) > 0 {
		line += " [flags]"
	}
	return strings.TrimSpace(line + " " + c.Operands)
}

// Flag is one flag of a command.
type Flag struct {
	Long, Short string // without dashes; either may be empty
	Usage       string
	policy.Syntax
	IsSetting bool // it is for Policy.Set
}

// ownFlags are the flags that are no part of a policy.
var ownFlags = []Flag{
	{Long: "policy", Syntax: policy.Syntax{Placeholder: "FILE", IsPath: true}, Usage: "apply a policy file before the flags"},
	{Long: "no-config", Usage: "ignore the user's policy file and AIRLOCK_FLAGS"},
	{Short: "c", Syntax: policy.Syntax{Placeholder: "SCRIPT"}, Usage: "run /bin/sh -c SCRIPT"},
	{Long: "report", Syntax: policy.Syntax{Placeholder: "FILE", IsPath: true}, Usage: "write the result as JSON, to a file or /dev/fd/N"},
	{Long: "dry-run", Usage: "print the plan and the bubblewrap command, and change nothing"},
	{Long: "foreground", Usage: "keep the sandbox in this process, until it ends or gets TERM"},
	{Long: "in", Syntax: policy.Syntax{Placeholder: "NAME"}, Usage: "use a sandbox that stays up, in place of a policy"},
	{Long: "anywhere", Usage: "reach all that a command can read, not only the writable mounts"},
	{Long: "recursive", Short: "r", Usage: "remove a folder and all that it holds"},
	{Long: "stat", Usage: "list a draft's changes, in place of the patch"},
	{Long: "all", Usage: "list the drafts of every workspace"},
	{Long: "force", Usage: "overwrite what the host has changed, in place of failing with a conflict"},
	{Long: "drafts", Usage: "also remove every draft that is not in use, and the undo history"},
	{Long: "json", Usage: "print JSON"},
}

// Name is the long name, if there is one.
func (f Flag) Name() string { return cmp.Or(f.Long, f.Short) }

// Spellings lists the ways to type the flag.
func (f Flag) Spellings() (spellings []string) {
	if f.Short != "" {
		spellings = append(spellings, "-"+f.Short)
	}
	if f.Long != "" {
		spellings = append(spellings, "--"+f.Long)
	}
	return spellings
}
