// Package plan turns rules about paths into the mounts that enforce them.
// It is pure: it never looks at a filesystem.
//
// The most specific path wins. On one path the higher Rank wins, and then the
// stricter Access. The order in which rules are given never matters.
package plan

import (
	"path"
	"strings"
)

// Access is what a command may do with a path, from the least strict.
type Access int

// The kinds of access.
const (
	Write Access = iota
	Read
	Redact // read a copy that has no secrets
	Hide
)

func (a Access) String() string { return [...]string{"write", "read", "redact", "hide"}[a] }

// Rank says whose rule it is.
type Rank int

// The ranks, from the weakest.
const (
	Profile   Rank = iota // what the profile starts from
	BuiltIn               // the workspace, and the protections that nobody asked for
	Caller                // flags and policy files
	Essential             // what only a flag made for the purpose can lift
	Exception             // that flag
)

// Effect says when a rule has an effect.
type Effect int

// The effects.
const (
	// Grant always shows Source at Dest.
	Grant Effect = iota
	// Guard only narrows what is shown anyway, under whatever name.
	Guard
	// Imply only widens, and never into what is hidden.
	Imply
	// aliased is a grant seen through an alias: it holds if the alias is still in view.
	aliased
)

// Rule says what is at one path in the sandbox. Paths are canonical.
type Rule struct {
	Kind   Kind
	Source string
	Dest   string
	Access Access
	Rank   Rank
	Effect Effect
	IsDir  bool
	// IsLink says that Source is a symlink, which is to be held in place and not followed.
	IsLink bool
	Origin Origin
	// Content is what a Redact rule shows.
	Content string
	// Unwatched says that, outside writable folders, the sandbox need not
	// stop when the host replaces the path.
	Unwatched bool
	// Direct says that the path must be the host's own object, and so needs a mount on a layer.
	Direct bool
	// Empty says that a Private folder shows nothing of the host's.
	Empty bool
	// Gate, on a Read rule, lets through the writes that the git gate allows.
	Gate Gate
	// OwnerOnly gives a Tmpfs the mode 0700.
	OwnerOnly bool
	// Placeholder is what to make on the host if the path is absent.
	Placeholder Placeholder
}

// Gate says what the git gate takes a folder for.
type Gate int

// The kinds of gated folder.
const (
	NoGate        Gate = iota
	GateGitFolder      // a repository's common folder
	GateSubmodule      // the folder of a submodule that is not checked out
)

// Placeholder is a kind of thing for a mount over an absent path to sit on.
type Placeholder int

// The kinds of placeholder.
const (
	IgnoredFolder Placeholder = iota // a folder that `git clean` leaves alone
	EmptyFolder                      // where git expects a folder, and would see a file in it
	CommentFile                      // a file that holds one comment
	DanglingLink                     // for a name that tools test for, and must go on finding absent
)

// Origin is where a rule comes from, for explanations.
type Origin struct {
	Name    string // such as "--hide .env"
	Exposes string // for a credential store, such as "your SSH keys"
	Git     bool   // --git commit would lift it
}

// Shows reports whether r has the host path at its destination, even if masked.
func (r Rule) Shows(hostPath string) bool { return r.FromHost() && r.Source == hostPath }

// FromHost reports whether r's Source is a host path that it shows or masks.
func (r Rule) FromHost() bool { return r.Kind == Bind || r.IsLayer() }

// extend returns what r means for dest, which lies within r.Dest.
func (r Rule) extend(dest string) Rule {
	if r.FromHost() {
		r.Source = Rebase(dest, r.Dest, r.Source)
	}
	r.Dest = dest
	return r
}

// Within reports whether p is dir or lies beneath it. Both are clean and absolute.
func Within(p, dir string) bool {
	rest, ok := strings.CutPrefix(p, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// Parent is path.Dir for a path that is clean already. A start asks this thousands of times.
func Parent(p string) string {
	if last := strings.LastIndexByte(p, '/'); last >= 0 {
		return p[:max(last, 1)]
	}
	return "."
}

// Rebase moves p, which is within from, to the same place under to.
func Rebase(p, from, to string) string { return path.Join(to, p[len(from):]) }
