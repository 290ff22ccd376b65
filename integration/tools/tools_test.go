//go:build linux

// Package tools_test runs real tools in a home with layers, against registries of its own.
// Those that have mirrors on other hosts are in the package toolchains.
package tools_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/integration/rig/registry"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The steps share one home, so that each tool starts as few times as it can.
func TestTools(t *testing.T) {
	rig.OnlyNative(t)
	for name, tl := range tools {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, tl)
			u.enter(u.Home + "/first")
			u.addInside("with no earlier use", "alpha")
			u.restoreOffline("a second run", "alpha")
			u.goOnOutside("alpha", "beta")

			// The host has now had its first use, and this project is not in the home.
			u.enter(u.Workspace)
			u.Host("cp -R ~/first/. .")
			u.restoreOffline("from the host's cache", "beta")
			if !tl.slow {
				u.addInside("on top of the host's cache", "gamma")
				u.goOnOutside("gamma", "alpha")
			}
		})
	}
}

// user has a home, a tool and a registry.
type user struct {
	*rig.World
	tool
	registry *registry.Registry
}

func newUser(t *testing.T, tl tool) user {
	rig.Need(t, append(tl.needs, "node24", "git")...)
	u := user{rig.New(t), tl, registry.Serve(t)}
	for name, text := range tl.settings {
		u.Write(u.Home+"/"+name, u.expand(text, ""))
	}
	for _, entry := range tl.env {
		u.Env = append(u.Env, strings.ReplaceAll(u.expand(entry, ""), "~", u.Home))
	}
	// Debian's Node is too old for some of the tools.
	node, err := exec.LookPath("node24")
	rig.Must(t, err)
	rig.Must(t, os.Symlink(node, u.Root+"/node"))
	u.Env = append(u.Env, "PATH="+u.Root+":"+os.Getenv("PATH"))
	// As in a login session. Some tools put their temporary files there.
	u.Env = append(u.Env, "XDG_RUNTIME_DIR="+u.Root+"/run")
	u.Host(`mkdir -m 700 "$XDG_RUNTIME_DIR"; ` + tl.prepare)
	return u
}

func (u user) expand(text, name string) string {
	return strings.NewReplacer("NAME", name, "VERSION", fmt.Sprint("9.0.", slices.Index(registry.Names, name)), "URL", u.registry.URL).Replace(text)
}

func (u user) enter(project string) {
	u.Host("git init -q " + project + "; mkdir -p ~/.cache")
	u.Dir = project
}

// job is an install, and then a use.
func (u user) job(install, name string) string {
	return u.expand("set -e; rm -rf build; mkdir build\n"+install+"\n"+u.use, name)
}

func (u user) addInside(step, name string) {
	u.T.Helper()
	before := u.registry.Downloads.Load()
	u.inside(step, u.job(u.add, name), name, "--host-port", u.registry.Port)
	if !u.local && u.registry.Downloads.Load() == before {
		u.T.Fatalf("%s: nothing was downloaded", step)
	}
}

func (u user) restoreOffline(step, name string) {
	u.T.Helper()
	u.Host(`rm -rf node_modules .pnp.* .yarn .gradle; mv "$OUTSIDE" "$OUTSIDE.gone"`)
	u.inside(step, u.job(cmp.Or(u.restore, u.add), name), name)
	u.Host(`mv "$OUTSIDE.gone" "$OUTSIDE"`)
}

// inside runs a job, which must leave the host's home as it was, and keep no store in the project.
func (u user) inside(step, script, name string, flags ...string) {
	u.T.Helper()
	u.T.Log(step)
	const list = `cd; find . -mindepth 1 \( -path ./first -o -path ./.cache/airlock \) -prune -o -path ./.cache -o -printf '%p %m %s %C@\n' | sort`
	before := u.Host(list)
	result := u.Sh("INSIDE=1; "+script, flags...).OK().Shows("genuine " + name)
	if after := u.Host(list); after != before {
		u.T.Errorf("the host's home changed from\n%s\nto\n%s", before, after)
	}
	if strings.Contains(result.Stderr, "airlock:") || strings.Contains(strings.ToLower(result.Stdout+result.Stderr), "read-only file system") {
		u.T.Errorf("something was refused:\n%v", result)
	}
	if stores := u.Host("find . -name .pnpm-store"); stores != "" {
		u.T.Errorf("the project holds %s", stores)
	}
}

// goOnOutside has the host use what was installed inside, and then install another package.
func (u user) goOnOutside(installed, next string) {
	u.T.Helper()
	u.T.Log("on the host")
	if u.use != "" {
		u.Finish(u.Program("sh", "-ec", u.expand(u.refetch+"\n"+u.use, installed))).OK().Shows("genuine " + installed)
	}
	u.Finish(u.Program("sh", "-c", u.job(u.add, next))).OK().Shows("genuine " + next)
}
