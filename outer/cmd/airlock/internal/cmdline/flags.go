package cmdline

import (
	"cmp"

	"github.com/airlock/airlock/outer/internal/policy"
)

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
