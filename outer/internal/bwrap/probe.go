//go:build linux

package bwrap

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// probeLimit is for a bubblewrap that hangs. A host that is only slow must not reach it.
const probeLimit = 20 * time.Second

// What a memo can say. It is the target of a symlink: one atomic call to write or read.
const (
	memoModern = "binds-by-descriptor"
	memoLegacy = "binds-by-name-only"
	memoOldest = "before-0.5.0"
)

// Probe learns what b supports: from a memo in dir, or else from --help, since
// distributions backport features. It writes the memo if remember is set.
func (b *Binary) Probe(ctx context.Context, dir string, remember bool) error {
	var st unix.Stat_t
	if err := unix.Stat(b.Path, &st); err != nil {
		return Unusable(b.Path, err.Error())
	}
	b.memo = path.Join(dir, fmt.Sprintf("%x-%x-%x-%x", st.Dev, st.Ino, st.Size, st.Ctim.Nano()))
	known, _ := os.Readlink(b.memo)
	if !slices.Contains([]string{memoModern, memoLegacy, memoOldest}, known) {
		help, err := b.help(ctx)
		if err != nil {
			return err
		}
		if known, err = b.classify(help); err != nil {
			return err
		}
		if remember && os.MkdirAll(dir, 0o700) == nil {
			b.Forget()                    // An earlier release's says less.
			_ = os.Symlink(known, b.memo) // Without it, the next run asks again.
		}
	}
	b.Legacy, b.Before050 = known != memoModern, known == memoOldest
	return nil
}

// classify returns the memo for a bubblewrap with this --help.
func (b *Binary) classify(help string) (string, error) {
	switch flags := strings.Fields(help); {
	case !slices.Contains(flags, "--as-pid-1"):
		firstLine, _, _ := strings.Cut(strings.TrimSpace(help), "\n")
		refusal := Unusable(b.Path, "its --help does not list --as-pid-1, but says: "+firstLine)
		if slices.Contains(flags, "--unshare-user") { // Else it did not run, or is another program.
			refusal.Hint = "upgrade to bubblewrap 0.4.0 or later, or name another with --bwrap"
		}
		return "", refusal
	case slices.Contains(flags, "--ro-bind-fd") && slices.Contains(flags, "--bind-fd"):
		return memoModern, nil
	case slices.Contains(flags, "--perms"):
		return memoLegacy, nil
	default:
		return memoOldest, nil
	}
}

// Forget drops the memo, in case it is why b failed.
func (b *Binary) Forget() { _ = os.Remove(b.memo) }

func (b *Binary) help(ctx context.Context) (string, error) {
	p, err := b.Start(Mounter{}, []string{"--help"}, nil, nil)
	if err != nil {
		return "", err
	}
	defer p.Close()
	select {
	case <-p.Done():
		return p.Output(), nil
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(probeLimit):
		err = Unusable(b.Path, fmt.Sprintf("it did not answer --help in time (%v)", probeLimit))
	}
	p.Kill()
	<-p.Done()
	return "", err
}
