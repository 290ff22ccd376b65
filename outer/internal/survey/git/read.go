//go:build linux

package git

import (
	"io"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// read hands an ordinary file to parse. Git gets nothing out of anything else.
func read(look *hostfs.Reader, entry hostfs.Entry, parse func(io.Reader) error) {
	if !entry.IsRegular() {
		return
	}
	if file, err := hostfs.OpenRegular(entry.Path); look.Fail(entry.Path, err) {
		defer file.Close()
		look.Fail(entry.Path, parse(file))
	}
}

// readConfig reads one file, without what it includes.
func readConfig(look *hostfs.Reader, name string) (settings gitfile.Config) {
	read(look, look.Lookup(name), func(file io.Reader) (err error) {
		settings, err = parseConfig(file)
		return err
	})
	return settings
}

func parseConfig(file io.Reader) (gitfile.Config, error) {
	text, err := io.ReadAll(io.LimitReader(file, gitfile.MaxConfig+1))
	if err != nil {
		return nil, err
	}
	return gitfile.ParseConfig(text)
}

func indexBytes(file io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(file, gitfile.MaxIndex+1))
}

// walkIndex visits the entries of the index of the git folder dir.
func walkIndex(look *hostfs.Reader, dir string, index io.Reader, hash gitfile.Hash, visit func(gitfile.Entry)) error {
	data, err := indexBytes(index)
	if err != nil {
		return err
	}
	_, err = gitfile.WalkIndex(data, hash, func(name string) (shared []byte, err error) {
		read(look, look.Lookup(dir+"/"+name), func(file io.Reader) error {
			shared, err = indexBytes(file)
			return err
		})
		return shared, err
	}, visit)
	if err == gitfile.ErrNoIndex {
		return nil // Git stops at that, too.
	}
	return err
}
