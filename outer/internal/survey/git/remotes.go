//go:build linux

package git

import (
	"net/url"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// localRemotes returns the folders on this host that a remote's URL may stand for. A push runs their hooks.
func localRemotes(settings gitfile.Config, address string) (names []string) {
	addresses := []string{address}
	for _, s := range settings {
		if rest, ok := strings.CutPrefix(address, s.Value); ok && meaningOf(s) == urlAlias {
			addresses = append(addresses, s.Key[len("url."):max(len("url."), strings.LastIndexByte(s.Key, '.'))]+rest)
		}
	}
	for _, address := range addresses {
		if name := localPath(address); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// remoteFolders returns the names that git tries, in its order.
func remoteFolders(name string) []string {
	name = strings.TrimSuffix(strings.TrimRight(name, "/"), "/.git")
	return []string{name, name + ".git"}
}

func (f *Finder) enterRemote(name, origin string) {
	for _, name := range remoteFolders(name) {
		f.add(Remote, name, origin)
		dir := f.Look.Lookup(name)
		if dir.IsDir() && f.Enter(dir.Path).Dir != "" {
			return
		} else if dir.IsDir() { // Any folder of the project, which must not become a repository of either kind.
			f.add(GitFolder, dir.Path+"/.git", origin)
			f.add(GitFolder, dir.Path+"/HEAD", origin)
		}
	}
}

// localPath returns the folder that a remote's URL names, or "".
func localPath(address string) string {
	if rest, ok := strings.CutPrefix(address, "file://"); ok {
		_, dir, _ := strings.Cut(rest, "/") // Git ignores the host.
		if decoded, err := url.PathUnescape(dir); err == nil {
			dir = decoded
		}
		return "/" + dir
	}
	if host, _, ok := strings.Cut(address, ":"); ok && !strings.Contains(host, "/") {
		return ""
	}
	return address
}
