//go:build linux

// Package named lets other processes of the same user reach a sandbox that
// stays up. Each has three files in the state: NAME.json, locked for as long as
// its server lives, the socket NAME.sock, and NAME.policy, which starts it again.
package named

import (
	"encoding/json"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

const (
	maxName      = 64
	recordSuffix = ".json"
	socketSuffix = ".sock"
	policySuffix = ".policy"
)

// record is the content of NAME.json.
type record struct {
	PID       int
	Workspace string
	Started   time.Time
	StartIn   []byte       // the folder to start it in, if its policy names no workspace
	Roots     [][]byte     // where the sandbox can write
	Secrets   []string     // variables whose values its policy file leaves out
	Warnings  []string     // that came after its last command
	Failure   *fault.Error `json:"Epitaph"` // why it was stopped; the key is as released
}

// files are those of one name.
type files struct{ dir, name string }

func filesOf(c caller.Caller, name string, create bool) (files, error) {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	if name == "" || len(name) > maxName || strings.Trim(name, plain+".-") != "" || !strings.Contains(plain, name[:1]) {
		return files{}, fault.New(fault.PolicyInvalid, "%q cannot name a sandbox", name).
			WithHint("use up to %d letters, digits, dots, dashes and underscores, and start with no dot or dash", maxName)
	}
	dir, err := state.Find(c, create)
	return files{dir.Sandboxes(), name}, err
}

func (f files) record() string { return path.Join(f.dir, f.name+recordSuffix) }

func (f files) policy() string { return path.Join(f.dir, f.name+policySuffix) }

// withSocket calls use with an address that fits in a sockaddr, however long the folder's name.
func (f files) withSocket(use func(*unix.SockaddrUnix) error) error {
	dir, err := hostfs.Open(f.dir, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer hostfs.Close(dir)
	return use(&unix.SockaddrUnix{Name: hostfs.OfFD(dir) + "/" + f.name + socketSuffix})
}

// lock takes the name, and returns its record open. EAGAIN means that it is taken.
func (f files) lock(flags int) (*os.File, error) {
	for {
		fd, err := hostfs.Open(f.record(), unix.O_RDWR|flags)
		if err != nil {
			return nil, err
		}
		err = unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
		if err == nil && hostfs.StillNames(f.record(), fd) {
			return os.NewFile(uintptr(fd), f.record()), nil
		}
		if hostfs.Close(fd); err != nil {
			return nil, err
		}
	}
}

// read returns the record and whether its server lives, without taking the lock.
func (f files) read() (r record, alive bool, err error) {
	file, err := hostfs.OpenRegular(f.record())
	if err != nil {
		return r, false, err
	}
	defer func() { _ = file.Close() }()
	holder := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &holder)
	_ = json.NewDecoder(file).Decode(&r) // It is empty while the sandbox starts.
	return r, holder.Type != unix.F_UNLCK, err
}

// remove frees the name, whose lock the caller holds.
func (f files) remove() {
	_ = unix.Unlink(path.Join(f.dir, f.name+socketSuffix)) // What stays shows as dead, and is reused.
	_ = unix.Unlink(f.policy())
	_ = unix.Unlink(f.record())
}

// removeIfDead frees the name of a sandbox whose server is gone.
func (f files) removeIfDead() bool {
	file, err := f.lock(0)
	if err == nil {
		f.remove()
		_ = file.Close()
	}
	return err == nil
}

// List describes this user's sandboxes, by name.
func List(dir state.Dir) ([]report.Listing, error) {
	entries, err := hostfs.ReadDir(dir.Sandboxes(), -1)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	list := []report.Listing{}
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), recordSuffix)
		if !ok {
			continue
		}
		f := files{dir.Sandboxes(), name}
		if r, alive, err := f.read(); err == nil {
			listing := report.Listing{Name: name, State: report.Dead, Workspace: r.Workspace, Started: r.Started, Error: r.Failure}
			listing.Policy = f.listedPolicy()
			if listing.Error != nil {
				listing.Error.Hint = f.restartHint(r)
			}
			if alive {
				listing.State, listing.PID = report.Running, r.PID
			}
			list = append(list, listing)
		}
	}
	slices.SortFunc(list, func(a, b report.Listing) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// Clean forgets the sandboxes that are dead.
func Clean(dir state.Dir) error {
	list, err := List(dir)
	for _, listing := range list {
		files{dir.Sandboxes(), listing.Name}.removeIfDead()
	}
	return err
}
