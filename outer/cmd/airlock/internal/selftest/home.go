//go:build linux

package selftest

import (
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"github.com/airlock/airlock/outer"
)

// These begin the reasons why a promise that needs layers is untested.
const (
	withoutLayers  = "it is not promised without layers: "
	noCanaryLayers = "the canaries' home got no layer: "
)

// choosePolicy keeps the user's state free of layers: only the canaries' home takes private writes.
func (t tester) choosePolicy(p promise) outer.Policy {
	if p.home {
		if t.resolved.Undoable = p.applied; p.draft && !p.applied {
			t.resolved.Draft = "selftest"
		}
		return t.resolved
	} else if p.commit {
		t.policy.Git = outer.GitCommit
	}
	return withoutStore(t.policy)
}

func withoutStore(p outer.Policy) outer.Policy {
	p.Home = outer.HomeReadOnly
	return p
}

// sandboxEnviron returns the variables that a sandbox is started with. With the
// canaries' home, none may lead to the user's own caches or state.
func (c *canaries) sandboxEnviron(p promise) []string {
	if p.home {
		return append([]string{"HOME=" + c.path("home"), "PATH=" + os.Getenv("PATH")}, c.environ...)
	}
	return append(os.Environ(), c.environ...)
}

// setEnviron replaces this process's variables, from which a sandbox takes its own.
func setEnviron(environ []string) {
	os.Clearenv()
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // What cannot be set is no variable.
	}
}

// replace writes a canary anew, as editors and token refreshes do.
func (c *canaries) replace(name string) error {
	return errors.Join(os.MkdirAll(path.Dir(c.path(name)), 0o700), os.WriteFile(c.path("next"), []byte("new canary"), 0o600),
		os.Rename(c.path("next"), c.path(name)))
}

// actOutput collects what an act prints, and makes the host's change when the act is ready for it.
type actOutput struct {
	c         *canaries
	meanwhile string
	text      string
	err       error // of the change
}

func (o *actOutput) Write(data []byte) (int, error) {
	var ready bool
	if o.text, ready = strings.CutPrefix(o.text+string(data), readyWord+"\n"); ready {
		o.err = errors.Join(o.c.replace(o.meanwhile), errorOf(io.WriteString(o.c.pipeEnd, "\n")))
	}
	return len(data), nil
}
