package policy

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/shared/fault"
)

// MergeFile applies the policy file at path on top of p, and adds it to Sources.
// After an error p is unchanged.
//
// A SourceFile may be a pipe. A SourceUserFile is read by default, so it must be a
// regular file, and it is no error that there is none.
func (p *Policy) MergeFile(kind SourceKind, path string) error {
	if kind == SourceUserFile && absent(path) {
		return nil
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return unreadable(kind, path, err)
	}
	data, err := readFile(kind, path)
	if err != nil {
		return unreadable(kind, path, err)
	}
	if err := p.Merge(path, data); err != nil {
		return err
	}
	p.Sources = append(p.Sources, Source{Kind: kind, Path: absolute})
	return nil
}

// ReadUserFile returns the text of another file that is read by default, if there is one.
func ReadUserFile(path string) (data []byte, found bool, err error) {
	if absent(path) {
		return nil, false, nil
	} else if data, err = readFile(SourceUserFile, path); err != nil {
		return nil, false, unreadable(SourceUserFile, path, err)
	}
	return data, true, nil
}

// absent is false for a dangling link: that is a broken file, whose rules must
// not be replaced silently by the defaults.
func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// readFile reads at most one byte past the limit, for Merge to refuse.
func readFile(kind SourceKind, path string) ([]byte, error) {
	open := openStream
	if kind == SourceUserFile {
		open = openRegular
	}
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	return data, errors.Join(err, file.Close())
}

func openRegular(path string) (*os.File, error) {
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func unreadable(kind SourceKind, path string, cause error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	err := fault.New(fault.PolicyInvalid, "cannot read the policy file %s: %v", path, cause)
	if kind == SourceUserFile {
		return err.WithHint("repair or remove it, or pass --no-config")
	}
	return err.WithHint("check the path given to --policy")
}

// PresetFolder holds the user's presets of agents, beside the policy file.
const PresetFolder = "agents"

// UserFiles returns where the user's own policy file would be, and then the one
// that applies without XDG_CONFIG_HOME.
func UserFiles(c caller.Caller) (files []string) {
	if config := c.Path("XDG_CONFIG_HOME"); config != "" {
		files = append(files, filepath.Join(config, "airlock", "policy.json"))
	}
	if home := c.Home(); home != "" {
		files = append(files, filepath.Join(home, ".config", "airlock", "policy.json"))
	}
	return files
}
