//go:build linux

package survey

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/shared/fault"
)

// What tools on the host run code from, at the top of a project.
var (
	// settingsFolders are guarded while absent too, if the user's home has one.
	settingsFolders = []string{".claude", ".codex", ".agents", ".cursor", ".gemini", ".windsurf", ".vscode"}
	otherSettings   = []string{
		".mcp.json", ".idea", ".zed", ".devcontainer", ".devcontainer.json", ".opencode", "opencode.json", "opencode.jsonc",
		".ripgreprc", ".aider.conf.yml", ".amazonq", ".continue", ".kiro", ".qwen", ".roo", ".crush.json", "crush.json",
		".nvim.lua", ".nvimrc", ".exrc", ".helix",
	}
	// homeSettings matter only when a home folder itself is writable.
	homeSettings = []string{".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".bash_logout", ".bash_aliases"}
)

// guardWritableRoots protects git's data and the settings at the top of each writable folder.
func (s *surveyor) guardWritableRoots() error {
	var seen []string
	for _, g := range s.scope.grants {
		if !g.IsDir() || g.implied || !g.writable && !g.isWorkspace || slices.Contains(seen, g.Path) {
			continue
		}
		seen = append(seen, g.Path)
		if err := cmp.Or(s.guardRepositories(g), s.guardSettings(g)); err != nil {
			return err
		}
	}
	return s.guardGitInputs()
}

func (s *surveyor) guardSettings(root grant) error {
	if !s.scope.Trust.Writable(root.Path) {
		return nil
	}
	rule := plan.Rule{Access: plan.Read, Origin: plan.Origin{Name: "settings that run code"}}
	names := otherSettings
	if slices.Contains(s.scope.homes, root.Path) {
		names = slices.Concat(names, homeSettings)
	}
	for _, name := range names {
		s.guardOrWatch(path.Join(root.Path, name), rule)
	}
	// An empty folder must stay so, or git clone refuses it.
	takesPlaceholders := sync.OnceValue(func() bool { return root.dest != "/tmp" && placeholder.Filled(root.Path) })
	for _, name := range settingsFolders {
		dir := path.Join(root.Path, name)
		if s.scope.grantsWrite(dir) || !s.userHas(name) || !takesPlaceholders() {
			s.guardOrWatch(dir, rule)
		} else if err := s.guardEvenIfAbsent(dir, rule); err != nil {
			return err
		}
	}
	return nil
}

// guardOrWatch guards a name that exists. That the command has made one, or has
// swapped a symlink, is reported afterwards.
func (s *surveyor) guardOrWatch(name string, rule plan.Rule) {
	if entry := s.guard(name, rule); (!entry.Exists || len(entry.Links) > 0) && !s.scope.grantsWrite(entry.Path) {
		s.out.Unguarded.addName(name, entry, "which tools on the host run code from")
	}
}

// grantsWrite reports whether the caller made this very path writable.
func (t *Scope) grantsWrite(canonical string) bool {
	return slices.ContainsFunc(t.grants, func(g grant) bool { return g.writable && g.flag != "" && g.Path == canonical })
}

func (s *surveyor) userHas(name string) bool {
	return s.scope.home != "" && s.look.Lstat(path.Join(s.scope.home, name)).Exists
}

// isAbsentSettings reports whether entry is a name that is guarded while absent.
func (t *Scope) isAbsentSettings(entry hostfs.Entry) bool {
	name := path.Base(entry.Path)
	return (name == ".git" || slices.Contains(settingsFolders, name) || slices.Contains(otherSettings, name)) && t.grantsWrite(path.Dir(entry.Path))
}

// IsSettings reports whether tools on the host run code from a file or folder of that name. Some filesystems ignore case.
func IsSettings(name string) bool {
	same := func(other string) bool { return strings.EqualFold(name, other) }
	return slices.ContainsFunc(settingsFolders, same) || slices.ContainsFunc(otherSettings, same)
}

// reposIn lists the direct children of root that may be repositories.
func reposIn(root string) ([]string, error) {
	dir, err := hostfs.Open(root, unix.O_PATH|unix.O_DIRECTORY)
	if err == unix.ENOENT || err == unix.ENOTDIR || err == unix.ELOOP {
		return nil, hostfs.Replaced(root)
	} else if err != nil {
		return nil, hostfs.Unreadable(root, err)
	}
	defer hostfs.Close(dir)
	var st unix.Stat_t
	if unix.Fstatat(dir, ".", &st, 0) == nil && st.Nlink == 2 && countsSubfolders(dir) {
		return nil, nil // However many files there are, they need not be listed.
	}
	entries, err := hostfs.ReadDir(root, -1)
	if err == nil {
		err = unix.Fstatat(dir, ".", &st, 0)
	}
	if err != nil {
		return nil, fault.New(fault.PolicyInvalid, "cannot look for what to protect in %s: %v", root, err).
			WithHint("make the folder readable and searchable")
	}
	mayHave := func(name string) bool { return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) != unix.ENOENT }
	var found []string
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != ".git" && (mayHave(entry.Name()+"/.git") || mayHave(entry.Name()+"/HEAD")) {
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
