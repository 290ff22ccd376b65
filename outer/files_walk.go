package outer

import (
	"cmp"
	"context"

	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

const (
	maxWalkDepth       = 256 // each level takes a descriptor
	defaultWalkEntries = 100_000
)

// WalkLimits bounds a [Files.Walk].
type WalkLimits struct {
	Depth   int // 1 is the folder's own entries; the default, and the most, is 256
	Entries int // the default is 100,000; a walk also ends at 64 MiB of names
}

// Tree is what [Files.Walk] found.
type Tree struct {
	Entries   []FileInfo // sorted by Name, which is a path such as "src/main.go"
	Truncated bool       // a limit kept something out
}

// Walk describes all that lies below a folder, depth first. Below it, it follows
// no link and enters no hidden folder. A folder that it cannot read is marked
// Unreadable. For a path that is no folder it returns what Stat does.
func (f *Files) Walk(ctx context.Context, path string, limits WalkLimits) (Tree, error) {
	if limits.Depth < 0 || limits.Entries < 0 {
		return Tree{}, fault.New(fault.PolicyInvalid, "cannot list %s: a limit is negative", path).WithHint("give zero for the default")
	}
	depth := min(cmp.Or(limits.Depth, maxWalkDepth), maxWalkDepth)
	return f.listing(ctx, filecmd.Walk, path, int64(depth), int64(cmp.Or(limits.Entries, defaultWalkEntries)))
}
