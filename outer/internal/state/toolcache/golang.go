//go:build linux

package toolcache

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// goSettings are what `go env` would say on the host.
type goSettings struct {
	downloads  string // the module download cache, which is laid out like a proxy
	proxies    string // empty if only go itself can tell, as behind a version manager's shim
	hasPrivate bool   // some modules bypass the proxies
}

func (c Cache) goEnvFile() settings { return c.xdgSettings("GOENV", "go/env") }

func (c Cache) goSettings() goSettings {
	file := c.goEnvFile()
	var defaults settings
	if root := cmp.Or(c.Host.Get("GOROOT"), file.get("GOROOT"), c.goRoot()); root != "" {
		defaults = readSettings(root + "/go.env")
	}
	get := func(name string) string { return cmp.Or(c.Host.Get(name), file.get(name), defaults.get(name)) }

	gopath, _, _ := strings.Cut(get("GOPATH"), ":")
	modules := firstAbsolute(get("GOMODCACHE"), filepath.Join(gopath, "pkg/mod"), filepath.Join(c.Home, "go/pkg/mod"))
	private := cmp.Or(get("GONOPROXY"), get("GOPRIVATE"))
	return goSettings{
		downloads:  modules + "/cache/download",
		proxies:    environ.StripSetting("GOPROXY", get("GOPROXY")),
		hasPrivate: private != "" && private != "none",
	}
}

// proxyList splits the proxies, and never returns an empty list.
func (s goSettings) proxyList() []string {
	list := strings.FieldsFunc(s.proxies, func(r rune) bool { return r == ',' || r == '|' || r == ' ' })
	if len(list) == 0 {
		return []string{"off"}
	}
	return list
}

// canAddHostCache reports whether the host's modules can be added to the proxies. Nothing
// after "direct" is tried, and anything before it would answer for @latest.
func (s goSettings) canAddHostCache() bool { return s.proxies != "" && s.proxyList()[0] != "direct" }

// goEnviron adds the host's module cache as a proxy, which needs no seeding.
func (c Cache) goEnviron() []string {
	entries := []string{
		c.redirect("GOCACHE", "go-build"),
		c.redirect("GOPATH", "go"), // The checksum database keeps its state here.
		c.redirect("GOMODCACHE", "go/pkg/mod"),
		c.redirect("GOLANGCI_LINT_CACHE", "golangci-lint"),
	}
	if c.Offline {
		return append(entries, c.goOffline()...)
	}
	s := c.goSettings()
	switch host, first := fileProxy(s.downloads), s.proxyList()[0]; {
	case !s.canAddHostCache():
		return entries
	case first == "off":
		return append(entries, "GOPROXY="+host, "GONOPROXY=none")
	default:
		// The real proxy comes first so that @latest is fresh, and again last so that its error is the one reported.
		return append(entries, "GOPROXY="+first+"|"+host+","+s.proxies)
	}
}

// goOffline offers only what is on disk, which go.sum still checks. A lone file proxy
// is also the one source from which go accepts a toolchain without the checksum database.
func (c Cache) goOffline() []string {
	if !c.Offline {
		return nil
	}
	s := c.goSettings()
	local := slices.DeleteFunc(s.proxyList(), func(proxy string) bool { return !strings.HasPrefix(proxy, "file://") })
	return []string{"GOPROXY=" + strings.Join(append(local, fileProxy(s.downloads)), ","), "GONOPROXY=none", "GOSUMDB=off"}
}

func fileProxy(folder string) string {
	// net/url leaves commas alone, but they would split the list.
	return strings.ReplaceAll((&url.URL{Scheme: "file", Path: folder}).String(), ",", "%2C")
}

// goSource covers the modules that go fetches without asking a proxy. Their
// repositories mostly want credentials, which the sandbox does not have.
func (c Cache) goSource(cmd command) source {
	project := cmd.files("go.sum", "go.work")
	if c.Offline || len(project) == 0 && !cmd.mentions("go") {
		return source{}
	}
	s := c.goSettings()
	if !s.hasPrivate && s.canAddHostCache() {
		return source{}
	}
	return source{
		name:      "go",
		host:      s.downloads,
		private:   "go/pkg/mod/cache/download",
		watch:     []string{"."},
		daily:     true,
		project:   project,
		actionFor: goAction,
	}
}

func goAction(name string, isDir bool) action {
	switch ext := path.Ext(name); {
	case name == "sumdb":
		return skip
	case isDir:
		return descend
	case ext == ".zip" || ext == ".ziphash" || ext == ".mod" || ext == ".info":
		return link
	}
	return skip
}

// goRoot finds the installation of the first go on PATH, or returns "". Asking
// go itself would run, on the host, a program that a sandbox may have written.
func (c Cache) goRoot() string {
	for _, dir := range filepath.SplitList(c.Host.Get("PATH")) {
		if !filepath.IsAbs(dir) || unix.Access(dir+"/go", unix.X_OK) != nil {
			continue
		}
		program, err := filepath.EvalSymlinks(dir + "/go")
		if err != nil {
			return ""
		}
		return filepath.Dir(filepath.Dir(program))
	}
	return ""
}
