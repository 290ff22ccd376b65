//go:build linux

package git

import (
	"net/url"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// followRemote enters a remote on this host, whose hooks a push runs.
func (f *Finder) followRemote(settings gitfile.Config, top, address string) {
	addresses := []string{address}
	for _, s := range settings {
		if rest, ok := strings.CutPrefix(address, s.Value); ok && meaningOf(s) == urlAlias {
			addresses = append(addresses, s.Key[len("url."):max(len("url."), strings.LastIndexByte(s.Key, '.'))]+rest)
		}
	}
	for _, address := range addresses {
		if name := localPath(address); name != "" {
			f.enterRemote(strings.TrimSuffix(strings.TrimRight(f.absolute(top, name), "/"), "/.git"), "remote of "+top)
		}
	}
}

// enterRemote tries the names that git tries, in its order.
func (f *Finder) enterRemote(name, origin string) {
	for _, name := range []string{name, name + ".git"} {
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
