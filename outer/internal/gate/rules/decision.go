package rules

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// decision is one name in a View, and what has been found out about it.
type decision struct {
	View
	place
	verdict Verdict
	earlier []gitfile.Ref
	err     error // the first failure to look, which is a refusal
	config  gitfile.Config
	packs   map[string]*gitfile.PackIndex
}

func (v View) decide(name string) *decision {
	d := &decision{View: v}
	d.place = d.locate(name)
	return d
}

func (d *decision) ok(err error) bool {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		d.err = cmp.Or(d.err, err)
	}
	return err == nil
}

func (d *decision) lstat(name string) (Info, bool) {
	info, err := d.Files.Lstat(name)
	return info, d.ok(err)
}

func (d *decision) exists(name string) bool {
	_, exists := d.lstat(name)
	return exists
}

func (d *decision) read(name string) []byte {
	data, err := d.Files.Read(name)
	d.ok(err)
	return data
}

func (d *decision) list(name string) []string {
	names, err := d.Files.List(name)
	d.ok(err)
	return names
}

// commonConfig is the repository's config as it is now.
func (d *decision) commonConfig() gitfile.Config {
	if d.config == nil {
		var err error
		d.config, err = gitfile.ParseConfig(d.read(d.common + "config"))
		d.ok(err)
	}
	return d.config
}

func (d *decision) hash() gitfile.Hash { return d.commonConfig().Hash() }

func (d *decision) finish(err error) (Verdict, error) {
	if err == nil {
		d.keepEarlier()
	}
	if d.err != nil {
		return Verdict{}, refuse("it cannot be checked: %v", d.err)
	} else if _, refused := errors.AsType[*Refusal](err); err != nil && !refused {
		return Verdict{}, refuse("%v", err)
	}
	return d.verdict, err
}
