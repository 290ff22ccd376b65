//go:build linux

package layer

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const sessionVariable = "LAYER_TEST_SESSION"

// session is one run on real overlays, in a process with namespaces of its own.
type session struct {
	Folders
	Top, Home string
	Seed      uint64
}

// views is what a session saw before and after its changes.
type views struct {
	Unavailable   string
	Before, After []string
}

func TestMain(m *testing.M) {
	var s session
	if json.Unmarshal([]byte(os.Getenv(sessionVariable)), &s) != nil {
		m.Run()
	} else if err := json.NewEncoder(os.Stdout).Encode(s.run()); err != nil {
		panic(err)
	}
}

func TestEachRunSeesWhatTheLastOneLeft(t *testing.T) {
	for seed := range uint64(6) {
		w := newWorld(t)
		w.create(w.top, "middle/", "view/")
		w.create(w.home, "a/a/a=host", "a/a/b=host", "a/b=host", "b/a/a=host", "b/a/ 555")
		var last []string
		for round := range uint64(8) {
			run, _ := w.begin()
			seen := session{run.Folders(w.home), w.top, w.home, seed<<8 | round}.start(t)
			must(t, run.End())
			if seen.Unavailable != "" && seed+round == 0 {
				t.Skip("no overlays here:", seen.Unavailable)
			} else if seen.Unavailable != "" || round > 0 && !slices.Equal(seen.Before, last) {
				t.Fatalf("seed %d, round %d: %s saw\n%q, want\n%q", seed, round, seen.Unavailable, seen.Before, last)
			}
			last = seen.After
		}
	}
}

func (s session) start(t *testing.T) (seen views) {
	encoded, err := json.Marshal(s)
	must(t, err)
	cmd := exec.Command("/proc/self/exe")
	cmd.Env = append(os.Environ(), sessionVariable+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	out, err := cmd.Output()
	if err != nil {
		return views{Unavailable: err.Error()}
	}
	must(t, json.Unmarshal(out, &seen))
	return seen
}

func (s session) run() (seen views) {
	middle, view := s.Top+"/middle", s.Top+"/view"
	for _, m := range [][2]string{
		{middle, fmt.Sprintf("lowerdir=%s:%s", middle, s.Home)},
		{view, fmt.Sprintf("volatile,lowerdir=%s:%s,upperdir=%s,workdir=%s", s.Kept, middle, s.Upper, s.Work)},
	} {
		if err := unix.Mount("overlay", m[0], "overlay", 0, "userxattr,index=off,"+m[1]); err != nil {
			return views{Unavailable: err.Error()}
		}
	}
	seen.Before = describe(view)
	random := rand.New(rand.NewPCG(s.Seed, 0))
	for range 20 {
		_ = change(view, random) // Many make no sense in the tree as it is.
	}
	seen.After = describe(view)
	return seen
}

func change(root string, random *rand.Rand) error {
	pick := func() string {
		name := root
		for range 1 + random.IntN(3) {
			name += "/" + string(rune('a'+random.IntN(3)))
		}
		return name
	}
	switch name := pick(); random.IntN(9) {
	case 0, 1:
		return os.MkdirAll(name, 0o755)
	case 2, 3:
		return os.WriteFile(name, fmt.Append(nil, random.Int()), 0o644)
	case 4:
		return os.RemoveAll(name)
	case 5:
		return unix.Rename(name, pick())
	case 6:
		return os.Link(name, pick())
	case 7:
		return os.Symlink("/proc/absent", name)
	default:
		return os.Chmod(name, []fs.FileMode{0, 0o555, 0o700}[random.IntN(3)])
	}
}

func describe(root string) (lines []string) {
	_ = filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
		if err != nil { // Such as a whiteout that is listed.
			lines = append(lines, err.Error())
		} else if name != root {
			content, _ := os.ReadFile(name)
			lines = append(lines, fmt.Sprintf("%s %v %d %s", name[len(root):], info.Mode(), info.ModTime().UnixNano(), content))
		}
		return nil
	})
	return lines
}
