//go:build linux

package files_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// Any command could read the decoy and write to /dev/shm, so the mounts do not
// keep these out: only the walk does.
func TestSwappingFoldersForLinksNeverEscapes(t *testing.T) {
	w, rounds := rig.New(t), int64(10_000)
	if rig.Current() != rig.Native {
		rounds = 400
	}
	w.Write(w.Outside+"/file", "outside")
	w.Host(`mkdir read write; printf inside | tee read/file >leaf
		ln -s "$OUTSIDE" read.link; ln -s /dev/shm write.link; ln -s "$OUTSIDE/file" leaf.link`)
	sandbox := start(w)
	files := sandbox.Files()

	swapping, stop := context.WithCancel(t.Context())
	var swapper, workers sync.WaitGroup
	swapper.Go(func() {
		for swapping.Err() == nil {
			for _, name := range []string{w.Path("read"), w.Path("write"), w.Path("leaf")} {
				if err := unix.Renameat2(unix.AT_FDCWD, name, unix.AT_FDCWD, name+".link", unix.RENAME_EXCHANGE); err != nil {
					t.Error(os.NewSyscallError("renameat2", err))
					return
				}
			}
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 200_000}, nil) // Leaves the operations a core.
		}
	})

	var next atomic.Int64
	var done, refused [4]atomic.Int64
	for range 8 {
		workers.Go(func() {
			for i := next.Add(1); i <= rounds && !t.Failed(); i = next.Add(1) {
				kind := i % 4
				path, content := [...]string{"read/file", "write/file", "leaf", "write/new/file"}[kind], new(bytes.Buffer)
				var err error
				if kind%2 == 0 {
					err = files.Read(t.Context(), path, content)
				} else {
					err = files.Write(t.Context(), path, strings.NewReader("written"))
				}
				switch {
				case content.Len() > 0 && content.String() != "inside":
					t.Errorf("%s gave %q", path, content)
				case err == nil:
					done[kind].Add(1)
				case errors.Is(err, outer.ErrPathEscapes), path == "leaf" && errors.Is(err, outer.ErrFileFailed):
					refused[kind].Add(1)
				default:
					t.Errorf("%s: %v", path, err)
				}
			}
		})
	}
	workers.Wait()
	stop()
	swapper.Wait()

	for kind := range done {
		if done[kind].Load() == 0 || refused[kind].Load() == 0 {
			t.Errorf("operation %d never met both sides of the swap: %d done, %d refused", kind, done[kind].Load(), refused[kind].Load())
		}
	}
	if out, err := sandbox.Command(t.Context(), "sh", "-c", "ls -A /dev/shm && touch /dev/shm/writable").CombinedOutput(); err != nil || len(out) > 0 {
		t.Errorf("/dev/shm: %q, %v", out, err)
	}
	lists(w, w.Outside, "file")
}
