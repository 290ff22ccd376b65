//go:build linux

// Package registry stands in for the registries of real tools.
// It serves each of [Names] in every format, and each holds the text "genuine NAME".
package registry

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// Names are the packages. Where a tool fixes the name, the version is 9.0.INDEX.
var Names = []string{"alpha", "beta", "gamma"}

// Files maps names to contents.
type Files map[string]string

// Registry is a server on loopback.
type Registry struct {
	*httptest.Server
	Address, Port string
	// Downloads counts the requests for packages, but not those for indexes.
	Downloads atomic.Int32

	t               testing.TB
	url             string
	packages, index Files
}

// New returns a registry that is empty, and not started.
func New(t testing.TB) *Registry {
	r := &Registry{t: t, packages: Files{}, index: Files{}}
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(r.serve))
	t.Cleanup(r.Close)
	r.Address = r.Listener.Addr().String()
	_, r.Port, _ = strings.Cut(r.Address, ":")
	return r
}

// Serve returns a registry that answers plain HTTP at its URL.
func Serve(t testing.TB) *Registry {
	r := New(t)
	r.Publish("http://" + r.Address)
	r.Start()
	return r
}

// Publish adds the packages, for clients that know the registry by that URL.
func (r *Registry) Publish(url string) {
	r.url = url
	for i, name := range Names {
		text := `"genuine ` + name + `"`
		r.goModule(name, text)
		r.npmPackage(name, "1.0.0", Files{"index.js": "module.exports = " + text})
		r.wheel(name, text)
		r.crate(name, text)
		r.mavenArtifact(name, text)
		version := fmt.Sprint("9.0.", i)
		r.npmPackage("pnpm", version, Files{"bin/pnpm.cjs": "console.log(" + text + ")"})
		r.nodeHeaders(version, text)
	}
	r.condaChannel()
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	content, found := r.packages[request.URL.Path]
	if found {
		w.Header().Set("Cache-Control", "max-age=86400")
		if request.Method == http.MethodGet {
			r.Downloads.Add(1)
		}
	} else if content, found = r.index[request.URL.Path]; !found {
		http.NotFound(w, request)
		return
	}
	if strings.HasPrefix(content, "{") {
		w.Header().Set("Content-Type", "application/json")
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = io.WriteString(w, content)
}
