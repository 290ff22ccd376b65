//go:build linux

package git

import (
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/plan"
)

// maxIncludeDepth is git's own limit.
const maxIncludeDepth = 10

// UserSetting returns the value of a key in the config that all of the user's repositories share.
func (f *Finder) UserSetting(key string) string { return f.userConfig().Last(key) }

// Setting is UserSetting for the repository with that common folder, whose own config wins.
func (f *Finder) Setting(commonDir, key string) string {
	return slices.Concat(f.userConfig(), f.withIncludes(commonDir+"/config")).Last(key)
}

// FindUserConfig adds the user's own config to the inputs, even if no repository is entered.
func (f *Finder) FindUserConfig() { f.userConfig() }

// userConfig reads the system's, the user's and the environment's settings.
// The usual files count even where a variable moves them: the user's git may
// well run without it.
func (f *Finder) userConfig() gitfile.Config {
	if f.user != nil {
		return *f.user
	}
	f.user = new(gitfile.Config)
	var files []string
	if len(f.Homes) > 0 {
		files = []string{"/etc/gitconfig", "/usr/local/etc/gitconfig", f.Env.Get("GIT_CONFIG_SYSTEM")}
	}
	if dir := f.Env.Get("XDG_CONFIG_HOME"); dir != "" {
		files = append(files, dir+"/git/config")
	}
	for _, home := range slices.Backward(f.Homes) {
		files = append(files, home+"/.config/git/config", home+"/.gitconfig")
	}
	for _, file := range append(files, f.Env.Get("GIT_CONFIG_GLOBAL")) {
		if path.IsAbs(file) && file != "/dev/null" {
			f.add(File, file, "")
			*f.user = append(*f.user, f.withIncludes(file)...)
		}
	}
	*f.user = append(*f.user, f.include(f.fromEnvironment(), "/", 0, map[string]bool{})...)
	return *f.user
}

func (f *Finder) fromEnvironment() (settings gitfile.Config) {
	add := func(key, value string) {
		first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
		if first > 0 {
			settings = append(settings, gitfile.Setting{Key: strings.ToLower(key[:first]) + key[first:last] + strings.ToLower(key[last:]), Value: value})
		}
	}
	count, _ := strconv.Atoi(f.Env.Get("GIT_CONFIG_COUNT")) // Git does not start with a bad one.
	for i := range min(count, len(f.Env)) {
		add(f.Env.Get("GIT_CONFIG_KEY_"+strconv.Itoa(i)), f.Env.Get("GIT_CONFIG_VALUE_"+strconv.Itoa(i)))
	}
	pairs, _ := shellquote.Split(f.Env.Get("GIT_CONFIG_PARAMETERS"))
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		add(key, value)
	}
	return settings
}

// withIncludes returns the settings of a file, and of all that it may include.
func (f *Finder) withIncludes(file string) gitfile.Config {
	return f.include(f.settingsIn(file), dirOf(file), 0, map[string]bool{})
}

func (f *Finder) include(settings gitfile.Config, dir string, depth int, seen map[string]bool) (all gitfile.Config) {
	for _, s := range settings {
		if all = append(all, s); meaningOf(s) != include || s.Value == "" || depth > maxIncludeDepth {
			continue
		}
		// What a file includes is relative to the name that it was given, not to a link's target.
		file := f.expand(dir, s.Value)
		f.add(File, file, s.Key)
		if id := f.Look.Lookup(dirOf(file)).Path + "/" + path.Base(file); !seen[id] {
			seen[id] = true
			all = append(all, f.include(f.settingsIn(file), dirOf(file), depth+1, seen)...)
		}
	}
	return all
}

// dirOf is path.Dir, but leaves ".." alone.
func dirOf(name string) string { return name[:strings.LastIndexByte(name, '/')+1] + "." }

// settingsIn returns those of a file's settings that bear on what is guarded.
func (f *Finder) settingsIn(name string) gitfile.Config {
	file := f.lookupSource(name)
	settings, known := f.configs[file.Path]
	if known {
		return settings
	}
	pairs := f.Memo.derive(f.Look, file, "config", func(text io.Reader) (pairs []string, _ error) {
		all, err := parseConfig(text)
		for _, s := range all {
			if meaningOf(s) != inert || s.Key == gitfile.ObjectFormat || s.Key == "safe.barerepository" {
				pairs = append(pairs, s.Key, s.Value)
				if spaced := strings.NewReplacer("\t", " ", "\r", " ").Replace(s.Value); spaced != s.Value { // As git before 2.45 reads it.
					pairs = append(pairs, s.Key, spaced)
				}
			}
		}
		return pairs, err
	})
	for ; len(pairs) > 1; pairs = pairs[2:] {
		settings = append(settings, gitfile.Setting{Key: pairs[0], Value: pairs[1]})
	}
	if f.configs == nil {
		f.configs = map[string]gitfile.Config{}
	}
	f.configs[file.Path] = settings
	return settings
}

// expand makes a setting's path absolute, as git does.
func (f *Finder) expand(base, value string) string {
	name := f.absolute(base, strings.TrimPrefix(value, ":(optional)"))
	// A folder that the path enters and leaves again could give way to a symlink.
	parts := strings.Split(value, "/")
	for i := 1; i < len(parts); i++ {
		if parts[i] != ".." || parts[i-1] == ".." || parts[i-1] == "." {
			continue
		}
		if left := f.absolute(base, strings.Join(parts[:i], "/")); !plan.Within(base, f.Look.Lookup(left).Path) {
			f.add(HookFolder, left, "path "+value)
		}
	}
	return name
}

func (f *Finder) absolute(base, value string) string {
	if rest, ok := strings.CutPrefix(value, "%(prefix)/"); ok {
		return from("/usr", rest)
	}
	first, rest, _ := strings.Cut(value, "/")
	switch user, ok := strings.CutPrefix(first, "~"); {
	case ok && user == "" && len(f.Homes) > 0:
		return f.Homes[0] + "/" + rest
	case ok && f.HomeOf != nil:
		return f.HomeOf(user) + "/" + rest
	default:
		return from(base, value)
	}
}
