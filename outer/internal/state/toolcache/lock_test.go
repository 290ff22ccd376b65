//go:build linux

package toolcache

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"testing"
)

// Only a run that got the lock clears what a killed one left.
func TestSeedGetsItsLockWhileTheCacheIsInUse(t *testing.T) {
	c := Cache{Dir: t.TempDir(), Home: t.TempDir()}
	leftover := c.Dir + "/" + stagingDir + "/leftover"
	inUse, err := os.Open(c.Dir)
	if err != nil {
		t.Fatal(err)
	}
	defer inUse.Close()
	if err := errors.Join(syscall.Flock(int(inUse.Fd()), syscall.LOCK_SH), os.MkdirAll(leftover, 0o700), os.Mkdir(c.Home+"/.cargo", 0o700)); err != nil {
		t.Fatal(err)
	}
	warnings := c.Seed(t.Context(), new(Progress), nil, []string{"cargo"})
	if _, err := os.Stat(leftover); !errors.Is(err, fs.ErrNotExist) || warnings != nil {
		t.Errorf("the leftover: %v; warnings: %q", err, warnings)
	}
}
