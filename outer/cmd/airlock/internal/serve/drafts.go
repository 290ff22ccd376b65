//go:build linux

package serve

import (
	"unicode/utf8"

	"github.com/airlock/airlock/outer"
)

type withWorkspace struct {
	Workspace text `json:"workspace"`
}

func (w withWorkspace) open(force bool) outer.Workspace {
	return outer.Workspace{Dir: string(w.Workspace), Force: force}
}

type (
	draftListParams struct {
		withWorkspace
		All bool `json:"all"`
	}
	draftParams struct {
		withWorkspace
		Name string `json:"name"`
	}
	reviewParams struct {
		draftParams
		Paths texts `json:"paths"`
	}
	applyParams struct {
		reviewParams
		Force bool `json:"force"`
	}
	undoParams struct {
		withWorkspace
		Force bool `json:"force"`
	}
)

func (*call) listDrafts(p draftListParams) (any, error) {
	list := p.open(false).Drafts
	if p.All {
		list = outer.AllDrafts
	}
	drafts, err := list()
	return orEmpty(drafts), err
}

// change has its path in base64 too if that is not UTF-8, so that the client can name it.
type change struct {
	outer.Change
	ExactPath []byte `json:"path_base64,omitempty"`
}

func (c *call) draftChanges(p reviewParams) (any, error) {
	changes, err := p.open(false).Changes(c.Context, p.Name, p.Paths...)
	exact := make([]change, len(changes))
	for i, found := range changes {
		if exact[i].Change = found; !utf8.ValidString(found.Path) {
			exact[i].ExactPath = []byte(found.Path)
		}
	}
	return exact, err
}

func (c *call) diffDraft(p reviewParams) (any, error) {
	return nil, p.open(false).Diff(c.Context, c.stdout, p.Name, p.Paths...)
}

func (c *call) applyDraft(p applyParams) (any, error) {
	return settled(p.open(p.Force).Apply(c.Context, p.Name, p.Paths...))
}

func (c *call) undo(p undoParams) (any, error) { return settled(p.open(p.Force).Undo(c.Context)) }

func settled(changes *outer.Changes, err error) (any, error) {
	if err != nil {
		return nil, detailed{error: err, changes: changes}
	}
	return changes, nil
}

func (*call) discardDraft(p draftParams) (any, error) { return nil, p.open(false).Discard(p.Name) }
