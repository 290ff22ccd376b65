//go:build linux

package draft

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

// Overlay is what it takes to mount one part.
type Overlay struct{ Root, Upper, Work string }

// Use is a sandbox's use of a draft. Any goroutine may call its methods.
type Use struct {
	Overlays []Overlay

	mu      sync.Mutex
	draft   *Draft // nil once it has ended
	began   int64
	indexes []string
	earlier map[string]*os.File // the indexes, as they were at Since
}

// Refresh readies the draft for a run. It comes before anything is planned by what the draft holds.
func (d *Draft) Refresh() error {
	err := d.CatchUp()
	for i := 0; i < len(d.Parts) && err == nil; i++ {
		err = d.Parts[i].dropTouched()
	}
	return err
}

// Begin makes the draft fit to be mounted on roots, which start with those that it has.
// indexes are git's, of which the host rewrites too often for their times to tell anything.
func (d *Draft) Begin(roots, reserved, indexes []string) (*Use, error) {
	u := &Use{draft: d, indexes: indexes, began: time.Now().UnixNano()}
	for i, root := range roots {
		overlay := Overlay{Root: root, Upper: d.partDir(i) + "/upper", Work: d.partDir(i) + "/work"}
		if err := overlay.prepare(); err != nil {
			return nil, err
		}
		if u.Overlays = append(u.Overlays, overlay); i == len(d.Roots) {
			d.Roots = append(d.Roots, Name(root))
		}
		if i == len(d.Parts) {
			if err := d.openPart(i); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range reserved {
		if !slices.Contains(d.Reserved, Name(name)) {
			d.Reserved = append(d.Reserved, Name(name))
		}
	}
	u.earlier = u.openIndexes()
	return u, nil
}

func (o Overlay) prepare() error {
	root, err := os.Lstat(o.Root)
	if err != nil {
		return err
	}
	// A volatile mount leaves a mark in its work folder that bars the next. An overlay's top shows its upper folder's mode.
	err = cmp.Or(os.MkdirAll(o.Upper, 0o700), os.Chmod(o.Upper, root.Mode().Perm()|0o700), os.MkdirAll(o.Work, 0o700), state.RemoveAll(o.Work+"/work"))
	if err != nil {
		return err
	}
	// Without these the kernel mounts the overlay all the same, and fails at the first folder that is removed.
	if _, err := unix.Getxattr(o.Work, "user.overlay.opaque", nil); err == unix.EOPNOTSUPP {
		return fault.New(fault.FeatureUnavailable, "the filesystem of %s has no extended attributes, which a draft needs", o.Upper).
			WithHint("set XDG_STATE_HOME to a folder on another")
	}
	return nil
}

// CatchUp records the bases that a run has yet to, or was killed before. It saves them if the draft is locked.
func (d *Draft) CatchUp() error {
	if d.Since == 0 {
		return nil
	}
	if err := d.record(nil); err != nil || d.lock < 0 {
		return err
	}
	d.Since = 0
	return d.save()
}

func (d *Draft) record(earlier map[string]*os.File) (err error) {
	for i := 0; i < len(d.Parts) && err == nil; i++ {
		err = d.Parts[i].record(d.Since, earlier)
	}
	return err
}

func (d *Draft) save() error {
	if err := d.saveBases(); err != nil { // First, since the draft's own file says how far they go.
		return err
	}
	info, now := d.Info, time.Now().UTC()
	info.Created, info.Used = cmp.Or(info.Created, now), now
	err := Save(d.file(), &info, false)
	if err == nil {
		d.Info = info
	}
	return err
}

// awaitFileTime returns once no later change can get a change time before t. Files take that from a coarse clock.
func awaitFileTime(t int64) {
	var now unix.Timespec
	for tries := 0; tries < 100 && unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) == nil && now.Nano() < t; tries++ {
		time.Sleep(500 * time.Microsecond)
	}
}

// Start must come before the first command.
func (u *Use) Start() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	awaitFileTime(u.began)
	u.draft.Since = u.began
	err := u.draft.save()
	if err != nil {
		u.draft.Since = 0
		return fault.From(err)
	}
	return nil
}

// Record notes the bases so far. After an error, the next record covers more.
//
// refresh, unless it is nil, makes the overlays show the host as it is. Then
// an earlier edit there is no conflict with what commands do from now on.
func (u *Use) Record(refresh func() error) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	d := u.draft
	if d == nil {
		return nil
	}
	defer u.whileRunning()()
	since, earlier := d.Since, map[string]*os.File(nil)
	defer func() { closeAll(earlier) }()
	if refresh != nil {
		since, earlier = time.Now().UnixNano(), u.openIndexes()
		awaitFileTime(since)
		if err := refresh(); err != nil {
			return err
		}
	}
	if err := d.record(u.earlier); err != nil {
		return err
	} else if refresh != nil {
		d.Since, u.earlier, earlier = since, earlier, u.earlier
	}
	if slices.ContainsFunc(d.Parts, func(p *Part) bool { return p.dirty }) {
		return d.save()
	}
	return nil
}

// whileRunning keeps the modes in the draft as they are, until done: a command could see them change.
func (u *Use) whileRunning() (done func()) {
	set := func(on bool) {
		for _, p := range u.draft.Parts {
			p.Upper.keepsModes = on
		}
	}
	set(true)
	return func() { set(false) }
}

func (u *Use) openIndexes() map[string]*os.File {
	files := map[string]*os.File{}
	for _, name := range u.indexes {
		if file, err := hostfs.OpenRegular(name); err == nil { // Otherwise it is judged like any file.
			files[name] = file
		}
	}
	return files
}

func closeAll(files map[string]*os.File) {
	for _, file := range files {
		_ = file.Close() // It was only read.
	}
}

// End records the last bases. Every process inside must be dead. After an error the draft's next user does that.
func (u *Use) End() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	d := u.draft
	defer closeAll(u.earlier)
	if u.draft = nil; d == nil || d.Since == 0 {
		return nil
	}
	for _, overlay := range u.Overlays {
		_ = state.RemoveAll(overlay.Work + "/work") // Its mode 0 is in the way of backups. The next run would remove it too.
	}
	if err := d.record(u.earlier); err != nil {
		return err
	}
	d.Since = 0
	return d.save()
}
