//go:build linux

package survey

import (
	"cmp"
	"path"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/placeholder"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// What tools on the host run code from, at the top of a project.
var (
	// settingsFolders are guarded while absent too, if the user's home has one.
	settingsFolders = []string{".claude", ".codex", ".agents", ".cursor", ".gemini", ".windsurf", ".vscode"}
	otherSettings   = []string{".mcp.json", ".idea", ".zed", ".devcontainer", ".opencode", "opencode.json"}
	// homeSettings matter only when a home folder itself is writable.
	homeSettings = []string{".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zprofile", ".zshenv", ".gitconfig"}
)

// guardWritableRoots protects git's data and the settings at the top of each writable folder.
func (s *Survey) guardWritableRoots() error {
	var seen []string
	for _, g := range s.grants {
		if !g.IsDir() || !g.writable && !g.isWorkspace || slices.Contains(seen, g.Path) {
			continue
		}
		seen = append(seen, g.Path)
		if err := cmp.Or(s.guardRepositories(g), s.guardSettings(g)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Survey) guardSettings(root grant) error {
	if !s.Writable(root.Path) {
		return nil
	}
	rule := plan.Rule{Access: plan.Read, Why: plan.Why{Name: "settings that run code"}}
	names := otherSettings
	if slices.Contains(s.homes, root.Path) {
		names = slices.Concat(names, homeSettings)
	}
	for _, name := range names {
		s.guard(path.Join(root.Path, name), rule)
	}
	// An empty folder must stay so, or git clone refuses it.
	takesPlaceholders := sync.OnceValue(func() bool { return root.dest != "/tmp" && placeholder.Filled(root.Path) })
	for _, name := range settingsFolders {
		dir := path.Join(root.Path, name)
		if s.grantsWrite(dir) || !s.userHas(name) || !takesPlaceholders() {
			s.guard(dir, rule)
		} else if err := s.guardEvenIfAbsent(dir, rule); err != nil {
			return err
		}
	}
	return nil
}

// grantsWrite reports whether the caller made this very path writable.
func (t *Territory) grantsWrite(canonical string) bool {
	return slices.ContainsFunc(t.grants, func(g grant) bool { return g.writable && g.flag != "" && g.Path == canonical })
}

func (s *Survey) userHas(name string) bool {
	entry, _ := hostpath.Lstat(path.Join(s.Home, name))
	return s.Home != "" && entry.Exists
}

// isAbsentSettings reports whether entry is where a built-in placeholder would go.
func (t *Territory) isAbsentSettings(entry hostpath.Entry) bool {
	return slices.Contains(settingsFolders, path.Base(entry.Path)) && t.grantsWrite(path.Dir(entry.Path))
}

// reposIn lists the direct children of root that may have a .git.
func reposIn(root string) ([]string, error) {
	dir, err := hostpath.Open(root, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, hostpath.Replaced(root)
	}
	defer hostpath.Close(dir)
	var st unix.Stat_t
	if unix.Fstatat(dir, ".", &st, 0) == nil && st.Nlink == 2 && countsSubfolders(dir) {
		return nil, nil // However many files there are, they need not be listed.
	}
	entries, err := hostpath.ReadDir(root, -1)
	if err == nil {
		err = unix.Fstatat(dir, ".", &st, 0)
	}
	if err != nil {
		return nil, fault.New(fault.PolicyInvalid, "cannot look for what to protect in %s: %v", root, err).
			WithHint("make the folder readable and searchable")
	}
	var found []string
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != ".git" && unix.Fstatat(dir, entry.Name()+"/.git", &st, unix.AT_SYMLINK_NOFOLLOW) != unix.ENOENT {
			found = append(found, path.Join(root, entry.Name()))
		}
	}
	return found, nil
}

// countsSubfolders reports whether a folder's link count is two plus its subfolders.
func countsSubfolders(dir int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(dir, &fs) == nil && (fs.Type == unix.EXT4_SUPER_MAGIC || fs.Type == unix.XFS_SUPER_MAGIC || fs.Type == unix.TMPFS_MAGIC)
}
