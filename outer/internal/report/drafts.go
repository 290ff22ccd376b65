package report

import (
	"fmt"
	"time"
)

// Changes sums up a draft: all that it holds, not only what one command did.
type Changes struct {
	Draft    string `json:"draft"`    // its name
	Added    int    `json:"added"`    // files, links and folders, less the withheld ones
	Modified int    `json:"modified"` // likewise
	Removed  int    `json:"removed"`  // likewise
	Git      int    `json:"git"`      // changes in git's own folders, which those three leave out
	// Withheld is what an apply leaves in the draft, unless it is named.
	Withheld []Withheld `json:"withheld"`
	// Conflicts are the paths that the host has changed too.
	Conflicts []string `json:"conflicts"`
	// Direct are the writable grants outside the draft. What a command wrote there is on the host.
	Direct []string `json:"direct,omitempty"`
	// Applied says that the changes have reached the workspace.
	Applied bool `json:"applied"`
	// Kept says that the draft still exists.
	Kept bool `json:"kept"`
}

// NewChanges returns a summary whose lists are empty rather than null.
func NewChanges(draft string) *Changes {
	return &Changes{Draft: draft, Withheld: []Withheld{}, Conflicts: []string{}}
}

// Notices returns lines for a person about what an apply has left in the draft.
func (c *Changes) Notices() (lines []string) {
	const most = 20
	if !c.Applied {
		return nil
	}
	for _, w := range c.Withheld[:min(len(c.Withheld), most)] {
		lines = append(lines, "withheld "+w.Path+": "+w.Why)
	}
	if len(c.Withheld) > most {
		lines = append(lines, fmt.Sprintf("withheld %d more", len(c.Withheld)-most))
	}
	if len(c.Withheld) > 0 && c.Kept {
		lines = append(lines, fmt.Sprintf("the draft is kept: check with `airlock draft diff %[1]s PATH`, then `airlock draft apply %[1]s PATH` or `airlock draft discard %[1]s`", c.Draft))
	}
	return lines
}

// ChangeKind says what a draft does to a path.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Removed  ChangeKind = "removed"
)

// Withheld is a changed path that stays in the draft, with all below it.
type Withheld struct {
	Path string `json:"path"` // relative to the workspace, if it lies there
	Why  string `json:"why"`  // for a person
}

// Change is one path that a draft changes, or the sum of a folder.
type Change struct {
	// Path is relative to the workspace, if it lies there.
	Path string `json:"path"`
	// Kind is "modified" for a sum of several kinds.
	Kind ChangeKind `json:"kind"`
	// Type is "file", "folder", "symlink", "fifo" or "other": what the draft has, or else what it removes.
	Type string `json:"type"`
	// OldType is what the host has, if that is another type.
	OldType string `json:"old_type,omitempty"`
	// OldMode and NewMode are permissions in octal, where the path exists.
	OldMode string `json:"old_mode,omitempty"`
	NewMode string `json:"new_mode,omitempty"`
	// Size is that of the draft's files, in bytes.
	Size int64 `json:"size"`
	// Count is the number of changes that a sum stands for. It is zero for a single one.
	Count int `json:"count,omitempty"`
	// Ignored says that git ignores the path.
	Ignored bool `json:"ignored,omitempty"`
	// Runs says why the host may come to run it unasked. For a sum, it names the first such path.
	Runs string `json:"runs,omitempty"`
	// Withheld says why an apply leaves it in the draft.
	Withheld string `json:"withheld,omitempty"`
	// Conflict says that the host has changed it too.
	Conflict bool `json:"conflict,omitempty"`
}

// Notes returns what a person should know about the change.
func (c Change) Notes() (notes []string) {
	if c.Conflict {
		notes = append(notes, "conflict: the host has changed it too")
	}
	if c.Withheld != "" {
		notes = append(notes, "withheld: "+c.Withheld)
	}
	if c.Runs != "" {
		notes = append(notes, "the host may run: "+c.Runs)
	}
	return notes
}

// Draft describes one draft.
type Draft struct {
	Name      string    `json:"name"`      // as given to --draft
	Workspace string    `json:"workspace"` // the folder that it is a draft of
	Created   time.Time `json:"created"`   // by its first run
	Used      time.Time `json:"used"`      // by its last
	Busy      bool      `json:"busy"`      // a sandbox, or an apply, is using it
}
