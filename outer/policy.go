package outer

import (
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/policy"
)

// Set acts as the flag --name=value: a list grows, and a single value is replaced.
// After an error p is unchanged.
func (p *Policy) Set(name, value string) error { return (*policy.Policy)(p).Set(name, value) }

// Merge applies the text of a policy file on top of p; name is for messages.
// After an error p is unchanged.
func (p *Policy) Merge(name string, data []byte) error { return (*policy.Policy)(p).Merge(name, data) }

// MergeFile is Merge for the file at path, which it adds to Sources.
// A [SourceFile] may be a pipe, and a [SourceUserFile] may be missing.
func (p *Policy) MergeFile(kind SourceKind, path string) error {
	return (*policy.Policy)(p).MergeFile(kind, path)
}

// Marshal writes p as a policy file that Merge reads back to the same Policy,
// less Sources and Inner. It refuses what Validate refuses.
func (p *Policy) Marshal() ([]byte, error) { return (*policy.Policy)(p).Marshal() }

// Validate refuses a malformed value, and settings that contradict each other.
// It does not look at the host. Starting a sandbox includes it.
func (p *Policy) Validate() error { return (*policy.Policy)(p).Validate() }

// Clone returns a copy that shares no list with p.
func (p *Policy) Clone() Policy { return Policy((*policy.Policy)(p).Clone()) }

// SourceNames names the Sources, as [Result.PolicySources] does.
func (p *Policy) SourceNames() []string { return (*policy.Policy)(p).SourceNames() }

// Pin returns p with the canonical name and the identity of each granted path.
// A sandbox with that policy is refused if one has vanished or been replaced.
func Pin(p Policy) (Policy, error) {
	pinned, err := pin(policy.Policy(p))
	return Policy(pinned), typed(err)
}

// LoadPolicy reads a policy file, such as `airlock pin` writes.
// The file is read-only in every sandbox that has the policy.
func LoadPolicy(path string) (Policy, error) {
	var p Policy
	err := p.MergeFile(SourceFile, path)
	return p, typed(err)
}

// UserPolicyFile returns the path of the user's own policy file, which need not
// exist, or "" if there is no home folder. The airlock command starts each
// policy from that file; this package never reads it by itself.
func UserPolicyFile() string {
	if files := policy.UserFiles(caller.Current()); len(files) > 0 {
		return files[0]
	}
	return ""
}
