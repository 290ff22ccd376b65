//go:build linux

package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// The folders are kept beside the drafts, where every sandbox has them hidden:
//
//	agents/WORKSPACE/workspace         a symlink to it, for people and for `airlock clean`
//	agents/WORKSPACE/NAME/             locked, shared, by each run
//	agents/WORKSPACE/NAME/files/       what the agent gets
//	agents/WORKSPACE/NAME/record.json  what Airlock last put there; locked during each change
const (
	agentsName    = "agents"
	workspaceName = "workspace"
	filesName     = "files"
	recordName    = "record.json"
)

// Folder is an agent's folder for one workspace. What is in it is the sandbox's, and so hostile.
type Folder struct {
	Path   string // canonical; it may be yet to be made
	OnHost string // the agent's own, as the preset names it

	preset    *Preset
	trust     trust.Model
	variables environ.List // the caller's, and those about the workspace
	workspace string
	narrowed  narrowing

	use      *os.File
	files    *os.Root
	logins   []*login
	warnings []string
}

// record is what the host had when the two sides were last compared.
type record struct {
	Links    []string                     `json:"links"`
	Copies   map[string][]byte            `json:"copies"`
	History  int64                        `json:"history"` // the latest ctime that was looked at
	Absent   Absent                       `json:"absent"`  // until the last run has ended
	LoginsAt map[string]map[string]string `json:"logins"`  // a digest for each field of each file
}

// Sandbox is what decides which folder a run gets.
type Sandbox struct {
	Trust         trust.Model
	Workspace     string
	Strict, Draft bool
	// Hides reports whether a --hide covers a host path.
	Hides func(canonical string) bool
}

// narrowing is what a run is denied of the host's agent.
type narrowing struct {
	strict, history bool
	logins          []string
}

// Find returns the folder for a sandbox, and creates nothing. Runs share one only if they may read and
// write the same: else one could read what another was given, or leave a hook for it to run.
func (p *Preset) Find(s Sandbox) (*Folder, error) {
	dir, err := draft.Home(s.Trust.Caller, false)
	if err != nil {
		return nil, err
	}
	workspace, err := hostfs.Lstat(s.Workspace)
	if err != nil {
		return nil, hostfs.Unreadable(s.Workspace, err)
	}
	f := &Folder{preset: p, trust: s.Trust, workspace: s.Workspace, variables: variables(s.Trust.Caller.Env, s.Workspace)}
	f.OnHost = f.hostPath(p.Folder)
	top, err := f.lookUp(f.OnHost)
	if err != nil {
		return nil, err
	}
	f.narrowed = narrowing{strict: s.Strict, history: s.Strict}
	for _, history := range p.History {
		names := append(f.matches(history.Files), expand(history.Files, f.variables))
		f.narrowed.history = f.narrowed.history || slices.ContainsFunc(names, func(name string) bool { return s.Hides(path.Join(top.Path, name)) })
	}
	for _, each := range p.Logins {
		l := &login{Login: each, Folder: f, onHost: cmp.Or(f.hostPath(each.OnHost), path.Join(f.OnHost, each.File))}
		if entry, err := hostfs.Lookup(l.onHost); err == nil && s.Hides(entry.Path) {
			f.narrowed.logins = append(f.narrowed.logins, l.File)
		} else {
			f.logins = append(f.logins, l)
		}
	}
	key := fmt.Sprintln(workspace.ID.Inode, workspace.ID.Birth, s.Trust.Writable(s.Workspace), s.Draft, s.Strict, f.narrowed.history, f.narrowed.logins, s.Workspace)
	f.Path = path.Join(dir, agentsName, state.Digest(key), p.Name, filesName)
	return f, nil
}

func (f *Folder) hostPath(name string) string {
	if name = expand(name, f.variables); name == "~" || strings.HasPrefix(name, "~/") {
		name = f.trust.Caller.Home() + name[1:]
	}
	return name
}

// lookUp refuses a path of the host's agent that a sandbox could have pointed elsewhere.
func (f *Folder) lookUp(name string) (hostfs.Entry, error) {
	if !path.IsAbs(name) {
		return hostfs.Entry{}, fault.New(fault.PolicyInvalid, "the folder of %s, %q, is not an absolute path", f.preset.Name, name).WithHint("check HOME, and the variables that its preset names")
	}
	entry, err := hostfs.Lookup(name)
	if err != nil {
		return entry, hostfs.Unreadable(name, err)
	}
	if link := f.trust.FirstLink(trust.Granted|trust.Recorded, entry.Links); link != "" {
		return entry, fault.New(fault.PolicyInvalid, "%s leads through the symlink %s, which a sandbox could have made or could swap", name, link).
			WithHint("check where it leads, and put the file or folder itself there")
	}
	return entry, nil
}

// Open makes the folder, and what the agent must find on the host.
func (f *Folder) Open() (err error) {
	if _, err := draft.Home(f.trust.Caller, true); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(f.preset.Create)) {
		f.warn(f.create(f.hostPath(name), f.preset.Create[name]), "%s may need %s", f.preset.Name, f.hostPath(name))
	}
	own := path.Dir(f.Path)
	if f.preset.MovedBy == "" {
		err = os.MkdirAll(f.OnHost, 0o700) // It is the mount point.
	}
	if err = cmp.Or(err, os.MkdirAll(f.Path, 0o700), os.Chmod(f.Path, 0o700)); err == nil {
		_ = os.Symlink(f.workspace, path.Join(path.Dir(own), workspaceName)) // Most likely it is there.
		f.use, err = lock(own, os.O_RDONLY, unix.LOCK_SH)
	}
	if err == nil {
		f.files, err = os.OpenRoot(f.Path)
	}
	if err != nil {
		_ = f.use.Close()
		return fault.New(fault.SetupFailed, "cannot make the folder of %s: %v", f.preset.Name, err).WithCause(err)
	}
	f.withholdAfterKill()
	return nil
}

// create makes a folder of the host's if name ends in a slash, and else a file if its folder exists.
func (f *Folder) create(name string, lines []string) error {
	entry, err := f.lookUp(name)
	switch {
	case entry.Exists:
		return nil
	case err != nil:
		return err
	case strings.HasSuffix(name, "/"):
		return os.MkdirAll(entry.Path, 0o700)
	}
	fd, err := hostfs.Open(entry.Path, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err == unix.ENOENT || err == unix.EEXIST {
		return nil
	} else if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), name)
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return cmp.Or(err, file.Close())
}

// change runs edit while no other run changes the folder, and saves what it notes.
func (f *Folder) change(edit func(*record)) {
	file, err := lock(path.Join(path.Dir(f.Path), recordName), os.O_RDWR|os.O_CREATE, unix.LOCK_EX)
	if err != nil {
		f.warn(err, "the settings and the login of %s may be out of date", f.preset.Name)
		return
	}
	before, err := io.ReadAll(file)
	r := record{Copies: map[string][]byte{}, LoginsAt: map[string]map[string]string{}}
	_ = json.Unmarshal(before, &r) // Without it, all counts as new, and the host wins.
	edit(&r)
	if after := format(r); string(after) != string(before) {
		err = errors.Join(err, overwrite(file, after))
	}
	f.warn(errors.Join(err, unlock(file)), "cannot note what %s was given", f.preset.Name)
}

// matches lists what a pattern of the preset names in the host's folder.
func (f *Folder) matches(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(f.OnHost), expand(pattern, f.variables)) // The pattern has been checked.
	return names
}

// warn notes err, unless it is nil, as the reason for something.
func (f *Folder) warn(err error, format string, args ...any) {
	if line := fmt.Sprintf("%s: %v", fmt.Sprintf(format, args...), err); err != nil && len(f.warnings) < 20 && !slices.Contains(f.warnings, line) {
		f.warnings = append(f.warnings, line)
	}
}

// Close saves the login a last time. The last run out takes it from the folder.
// It returns what the user should be told.
func (f *Folder) Close() (notices, warnings []string) {
	f.change(func(r *record) {
		alone := unix.Flock(int(f.use.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil
		for _, l := range f.logins {
			if l.sync(r, ending); alone {
				l.withdraw()
			}
			if l.isNew {
				notices = append(notices, "the login that "+f.preset.Name+" made is saved in "+l.onHost)
			}
		}
		if alone {
			r.Absent = nil
		}
		_ = unlock(f.use) // Nothing was written through it.
	})
	_, _ = f.use.Close(), f.files.Close()
	return notices, f.warnings
}

// Clean removes the folders of workspaces that are gone, while the folder above them is not.
func Clean(c caller.Caller) error {
	home, err := draft.Home(c, false)
	if err != nil {
		return nil // No agent has had one there.
	}
	dir := path.Join(home, agentsName)
	keys, err := draft.Entries(dir)
	for _, key := range keys {
		workspace, unread := os.Readlink(path.Join(dir, key, workspaceName))
		if _, gone := os.Lstat(workspace); unread == nil && errors.Is(gone, fs.ErrNotExist) {
			if _, above := os.Lstat(path.Dir(workspace)); above == nil {
				err = cmp.Or(err, state.RemoveAll(path.Join(dir, key)))
			}
		}
	}
	return err
}
