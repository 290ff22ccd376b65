//go:build linux

package review

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate"
	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/gitfile"
)

// This file is about the git folders that the gate's rules cover.

func (r *Review) judgeByRules(ctx context.Context, it *item) (err error) {
	it.ruling, err = r.batch.Judge(ctx, gate.Proposal{
		Path: it.path, Old: it.Old.Mode, New: it.New.Mode,
		Open: func() (int, error) { return it.Part.Upper.Open(it.Name, unix.O_RDONLY|unix.O_NONBLOCK) },
	})
	if refusal, refused := errors.AsType[*rules.Refusal](err); refused {
		it.withheld = withholding{refusal.Why, it.path}
		return ctx.Err()
	} else if err != nil {
		return err
	}
	it.needless = it.ruling.Kind == rules.Hidden || it.Conflict && it.ruling.Kind == rules.Free && isScratch(it.path)
	if isFolder := !it.Old.HasContent() && !it.New.HasContent(); isFolder || it.ruling.Kind == rules.Immutable {
		it.Conflict = false // Either side's git makes and removes those as it goes.
	} else if it.ruling.Kind == rules.Appended && it.Conflict {
		it.Conflict, err = false, mergeLog(it)
	} else if it.ruling.Kind == rules.Checked && !it.Old.Exists() {
		err = r.checkPackedRef(it)
	}
	return err
}

// isScratch knows the files that git writes anew each time, so that the host's may win.
func isScratch(hostPath string) bool {
	name := path.Base(hostPath)
	return strings.HasSuffix(name, "_HEAD") || strings.HasSuffix(name, "_EDITMSG") || oneOf(name, "AUTO_MERGE gc.log gc.pid refs packs")
}

// mergeLog adds the draft's new lines to the host's, since both may have appended to a reflog.
func mergeLog(it *item) error {
	if !it.Old.IsRegular() || !it.New.IsRegular() {
		it.needless = it.Old.Exists()
		return nil
	}
	merged, err := it.Part.Host.Read(it.Name, gitfile.MaxIndex)
	drafted, draftErr := it.Part.Upper.Read(it.Name, gitfile.MaxIndex)
	has := map[string]bool{}
	for line := range strings.Lines(string(merged)) {
		has[line] = true
	}
	for line := range strings.Lines(string(drafted)) {
		if !has[line] {
			merged = append(merged, line...)
		}
	}
	it.ruling.Content, it.merged = merged, true
	return cmp.Or(err, draftErr)
}

// holdSubmodule keeps a new folder in the draft if the index is to name it: the host's git would enter
// it unasked. `git submodule update` can then fill it. It reports whether dir gets no .git of the draft's.
func (r *Review) holdSubmodule(dir string) bool {
	if r.byPath[dir+"/.git"] == nil {
		return true
	}
	it := r.byPath[dir]
	if it == nil || it.Old.Exists() {
		return false
	}
	it.withheld = withholding{"it is a new submodule, which `git submodule update --init` can check out", dir}
	return true
}
