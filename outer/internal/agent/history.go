//go:build linux

package agent

import (
	"bytes"
	"io"
	"path"
	"time"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// headSize is how much of a session is searched for the name of its workspace.
const headSize = 256 << 10

// copyHistory copies the sessions that the host's agent has had in this workspace. Those of others stay hidden.
func (f *Folder) copyHistory(r *record) {
	top, err := f.lookUp(f.OnHost)
	if err != nil {
		f.warn(err, "%s lacks the host's sessions", f.preset.Name)
		return
	}
	since := r.History
	r.History = time.Now().Add(-2 * time.Second).UnixNano() // A filesystem's clock is coarse.
	for _, history := range f.preset.History {
		mark := []byte(expand(history.Containing, f.variables))
		for _, name := range f.matches(history.Files) {
			file, err := hostfs.Lstat(path.Join(top.Path, name))
			if err != nil || !file.IsRegular() || file.Changed < since {
				continue
			}
			if own, err := f.files.Lstat(name); err == nil && own.ModTime().UnixNano() >= file.Modified {
				continue
			}
			if err := f.copySession(file, name, mark); err != nil {
				f.warn(err, "%s lacks some of the host's sessions", f.preset.Name)
				r.History = since
			}
		}
	}
}

func (f *Folder) copySession(onHost hostfs.Entry, name string, mark []byte) error {
	file, err := hostfs.OpenRegular(onHost.Path) // It follows no symlink.
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.NewSectionReader(file, 0, headSize))
	if err != nil || !bytes.Contains(head, mark) {
		return err
	}
	if err := f.write(name, file); err != nil {
		return err
	}
	return f.files.Chtimes(name, time.Time{}, time.Unix(0, onHost.Modified)) // Agents resume the latest.
}
