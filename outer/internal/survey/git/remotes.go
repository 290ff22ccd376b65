//go:build linux

package git

import "strings"

// followRemote enters a remote on this host, whose hooks a push runs.
func (f *Finder) followRemote(settings config, top, url string) {
	urls := []string{url}
	for _, s := range settings {
		if rest, ok := strings.CutPrefix(url, s.Value); ok && meaningOf(s.Key) == urlAlias {
			urls = append(urls, s.Key[len("url."):max(len("url."), strings.LastIndexByte(s.Key, '.'))]+rest)
		}
	}
	for _, url := range urls {
		if name := localPath(url); name != "" {
			f.enterRemote(strings.TrimSuffix(strings.TrimRight(f.absolute(top, name), "/"), "/.git"), top)
		}
	}
}

// enterRemote tries the names that git tries, in its order.
func (f *Finder) enterRemote(name, top string) {
	for _, name := range []string{name, name + ".git"} {
		f.add(Remote, name, "remote of "+top)
		if dir := f.Look.Lookup(name); dir.IsDir() && f.Enter(dir.Path).Dir != "" {
			return
		}
	}
}

// localPath returns the folder that a remote's URL names, or "".
func localPath(url string) string {
	if dir, ok := strings.CutPrefix(url, "file://"); ok {
		return dir
	}
	if host, _, ok := strings.Cut(url, ":"); ok && !strings.Contains(host, "/") {
		return ""
	}
	return url
}
