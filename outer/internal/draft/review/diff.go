//go:build linux

package review

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/draft/journal"
	"github.com/airlock/airlock/outer/internal/draft/patch"
	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// Diff writes the changes at the given paths, or all, as a patch for the host's files as they are.
// Comments at its top, which git apply skips, say what to look at and what a patch cannot hold.
func (r *Review) Diff(ctx context.Context, to io.Writer, paths []string, progress journal.Progress) error {
	entries, chosen, err := r.entries(ctx, paths)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(to)
	for _, line := range r.lines(entries) {
		if notes := line.Notes(); len(notes) > 0 {
			_, _ = fmt.Fprintf(out, "# %s: %s\n", patch.Quote(line.Path), patch.Quote(strings.Join(notes, "; "))) // Flush reports it.
		}
	}
	w := patch.Writer{Out: out, Hash: r.hash()}
	for i, e := range entries {
		progress("writing", i, len(entries))
		if isGitData(e.item) && !chosen.lifts(e.item) { // Git would refuse the whole patch.
			continue
		}
		if err := cmp.Or(ctx.Err(), w.Write(e.shown.Path, side(ctx, e.Part.Host, e.Name, e.Old), side(ctx, e.Part.Upper, e.Name, e.New))); err != nil {
			return err
		}
	}
	return out.Flush()
}

func side(ctx context.Context, tree *draft.Tree, name string, st draft.Stat) patch.Side {
	if !st.HasContent() {
		return patch.Side{}
	}
	return patch.Side{Mode: st.Mode, Size: st.Size, Open: func() (io.ReadCloser, error) {
		content, err := tree.Content(name)
		return cancelable{content, ctx}, err
	}}
}

type cancelable struct {
	io.ReadCloser
	ctx context.Context
}

func (c cancelable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.ReadCloser.Read(p)
}

// hash is the function by which git apply will check a binary file.
func (r *Review) hash() gitfile.Hash {
	var config gitfile.Config
	if repo, found := git.Enclosing(r.workspace); found {
		config, _ = gitfile.ParseConfig(new(hostfs.Reader).ReadSmall(repo.Common + "/config")) // Git would fail on it too.
	}
	return config.Hash()
}
