//go:build linux

package review

import (
	"bytes"
	"context"
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/draft"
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

// splitRef returns the common folder, as a name in its part, and the ref that a change is the loose file of.
func splitRef(it *item) (common, ref string, isRef bool) {
	if it.gitFolder == "" {
		return "", "", false
	}
	within, ref, isRef := strings.Cut(it.path[len(it.gitFolder):], "/refs/")
	common = path.Clean("./" + (it.gitFolder + within)[min(len(it.Part.Host.Path), len(it.gitFolder+within)):])
	return common, "refs/" + ref, isRef && path.Base(within) != "logs"
}

// packedRefsFor returns the change to packed-refs that the removal of a loose ref may rely on, if there is one.
func (r *Review) packedRefsFor(it *item) *item {
	if common, _, isRef := splitRef(it); isRef && !it.New.Exists() {
		return r.byPath[it.Part.Host.Abs(common+"/packed-refs")]
	}
	return nil
}

// checkPackedRef judges a loose ref that the host has none of by the packed one that it would hide.
func (r *Review) checkPackedRef(it *item) error {
	common, ref, isRef := splitRef(it)
	if !isRef {
		return nil
	}
	packed, err := r.readPackedRefs(it.Part.Host, common+"/packed-refs")
	value, found := packed.values[ref]
	if err != nil || !found {
		return err
	}
	if it.BaseSum != "" { // A gc on the host changes nothing by packing it.
		sum, err := draft.Sum(it.path, strings.NewReader(value+"\n"))
		it.Conflict = sum != it.BaseSum
		return err
	} else if packed.changed < r.draft.Created.UnixNano() {
		return nil
	}
	// It may have been packed all along, and then the draft's log of it has that value.
	it.Conflict = true
	for _, name := range []string{it.Name, common + "/logs/" + ref} {
		if text, err := it.Part.Upper.Read(name, gitfile.MaxIndex); err == nil && bytes.Contains(text, []byte(value)) {
			it.Conflict = false
		}
	}
	return nil
}

type packedRefs struct {
	values  map[string]string
	changed int64
}

func (r *Review) readPackedRefs(host *draft.Tree, name string) (packedRefs, error) {
	packed, known := r.packed[host.Abs(name)]
	if known {
		return packed, nil
	}
	st, err := host.Lstat(name)
	var text []byte
	if err == nil && st.Exists() {
		text, err = host.Read(name, gitfile.MaxIndex)
	}
	packed = packedRefs{map[string]string{}, st.Modified}
	for line := range strings.Lines(string(text)) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		packed.values[ref] = value
	}
	r.packed[host.Abs(name)] = packed
	return packed, err
}
