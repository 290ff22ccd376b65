//go:build linux

package agent

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/network/secret"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
)

// syncInterval is how long one side may keep a token that the other's refresh has ended.
const syncInterval = 200 * time.Millisecond

const (
	maxLogin    = 256 << 10 // that an agent can add to a file of the host
	maxHostFile = 64 << 20
)

// login keeps one file's fields the same inside and on the host.
type login struct {
	Login
	*Folder
	onHost string

	compared [2]hostfs.Entry // the two files when they were last read
	present  bool            // the agent has had it during this run
	isNew    bool            // the host had none before the agent's
}

type moment int

const (
	starting moment = iota
	running
	ending
)

// Stores returns the host's files that hold the login.
func (f *Folder) Stores() (names []string) {
	for _, l := range f.logins {
		names = append(names, path.Clean(l.onHost))
	}
	return names
}

// Readable returns those from which the agent has had a login.
func (f *Folder) Readable() (names []string) {
	for _, l := range f.logins {
		if l.present {
			names = append(names, l.onHost)
		}
	}
	return names
}

// KeepLogins passes each refresh on, until done is closed.
func (f *Folder) KeepLogins(done <-chan struct{}) {
	for len(f.logins) > 0 {
		select {
		case <-done:
			return
		case <-time.After(syncInterval):
		}
		for _, l := range f.logins {
			if !reflect.DeepEqual(l.look(), l.compared) {
				f.change(func(r *record) { l.sync(r, running) })
			}
		}
	}
}

// look only tells whether to compare again. A file's time is coarse, so a recent one counts as changing.
func (l *login) look() (files [2]hostfs.Entry) {
	for i, name := range []string{l.onHost, path.Join(l.Path, l.File)} {
		if entry, err := hostfs.Lookup(name); err == nil {
			if files[i] = entry; time.Since(time.Unix(0, entry.Changed)) < syncInterval {
				files[i].Changed = time.Now().UnixNano()
			}
		}
	}
	return files
}

// sync passes on each field that one side has changed. If both have, the host
// wins. That the agent has removed one, as by logging out, lasts for its run only.
func (l *login) sync(r *record, now moment) {
	l.compared = l.look()
	host, text, err := l.readHost()
	if text != nil && len(text) == 0 && now == running && time.Since(time.Unix(0, l.compared[0].Changed)) < time.Second {
		l.compared[0] = hostfs.Entry{} // It is being written.
		return
	} else if err != nil {
		if now != running { // Else it is being written, most likely.
			l.warn(err, "the login in %s is not shared with %s", l.onHost, l.preset.Name)
		}
		return
	}
	inside, err := orEmpty(l.read(l.File))
	if err != nil && now != starting {
		return
	}
	theirs, ours, last := l.Fields.pick(host), l.Fields.pick(inside), r.LoginsAt[l.File]
	fits := len(format(ours)) <= maxLogin
	if !fits {
		l.warn(errors.New("it is too large"), "the login of %s was not saved in %s", l.preset.Name, l.onHost)
	}
	// A stand-in is of no use to the host. Nor are the plain fields beside one, which say that it is to be used.
	hasStandIn := secret.HoldsStandIn(format(ours))
	nextHost, nextInside := maps.Clone(host), maps.Clone(inside)
	for key := range union(theirs, ours) {
		onHost, own := digest(theirs, key), digest(ours, key)
		_, hostHas := host[key]
		switch {
		case onHost == own, hostHas && onHost == "": // The latter is no login that the preset knows.
		case onHost != last[key], own == "" && now == starting:
			if nextInside[key] = host[key]; !hostHas {
				delete(nextInside, key)
			}
		case own != "" && fits && (!hasStandIn || isObject(ours[key]) && !secret.HoldsStandIn(format(ours[key]))):
			if nextHost[key] = overlay(host[key], ours[key]); now == starting {
				nextInside[key] = nextHost[key]
			}
		}
	}
	if !reflect.DeepEqual(nextHost, host) {
		err := l.writeHost(text, format(nextHost))
		if l.warn(err, "the login of %s was not saved in %s", l.preset.Name, l.onHost); err == nil {
			l.isNew = l.isNew || !l.holdsSecret(host) && l.holdsSecret(nextHost)
			theirs = l.Fields.pick(nextHost)
		}
	}
	if !reflect.DeepEqual(nextInside, inside) {
		if err := l.writeInside(nextInside); err != nil {
			l.warn(err, "%s lacks the login in %s", l.preset.Name, l.onHost)
			return
		}
	}
	r.LoginsAt[l.File] = map[string]string{}
	for key := range theirs {
		r.LoginsAt[l.File][key] = digest(theirs, key)
	}
	l.present = l.present || l.holdsSecret(nextInside)
}

// holdsSecret tells a login from the account's name, which a settings file may have alone.
func (l *login) holdsSecret(file object) bool {
	picked := l.Fields.pick(file)
	text := format(picked)
	return len(picked) > 0 && !secret.HoldsStandIn(text) && (l.Settings == nil || !bytes.Equal(credentials.RedactJSON(text), text))
}

func isObject(value any) bool {
	_, is := value.(object)
	return is
}

func union(a, b object) object {
	both := maps.Clone(a)
	maps.Copy(both, b)
	return both
}

func digest(of object, key string) string {
	if value, found := of[key]; found {
		return state.Digest(string(format(value)))
	}
	return ""
}

// orEmpty parses a file that may be absent, or blank.
func orEmpty(text []byte, err error) (object, error) {
	var parsed object
	if err == nil && len(bytes.TrimSpace(text)) > 0 {
		parsed, err = parseObject(text)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if parsed == nil {
		parsed = object{}
	}
	return parsed, err
}

func (l *login) readHost() (_ object, text []byte, _ error) {
	entry, err := l.lookUp(l.onHost)
	if err != nil {
		return nil, nil, err
	}
	file, err := hostfs.OpenRegular(entry.Path)
	if err == nil {
		text, err = readAll(file, maxHostFile)
	}
	parsed, err := orEmpty(text, err)
	return parsed, text, err
}

// copySettings passes on the settings that share the login's file: those that
// the preset names, or all of them if the policy shows the file.
func (l *login) copySettings(r *record, view View) {
	if l.Settings == nil {
		return
	}
	host, _, err := l.readHost()
	if err != nil { // sync says why.
		return
	}
	if _, err := view.Read(l.onHost); l.narrowed.strict && err != nil {
		host = object{}
	} else if err != nil {
		host = l.Settings.expanded(l.variables).pick(host)
	}
	maps.DeleteFunc(host, func(key string, _ any) bool { _, isLogin := l.Fields[key]; return isLogin })
	l.update(r, l.File, format(host))
}

func (l *login) writeInside(content object) error {
	if len(content) == 0 { // To some agents an empty file is a broken login.
		return l.files.Remove(l.File)
	}
	return l.write(l.File, bytes.NewReader(format(content)))
}

// writeHost changes the host's file in place, if it still holds what was read.
// A temporary file beside it would have a name that other sandboxes do not mask.
func (l *login) writeHost(read, text []byte) error {
	entry, err := l.lookUp(l.onHost)
	if err == nil {
		err = os.MkdirAll(path.Dir(entry.Path), 0o700)
	}
	if err != nil {
		return err
	}
	dir, err := hostfs.Open(path.Dir(entry.Path), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer hostfs.Close(dir)
	fd, err := unix.Openat(dir, path.Base(entry.Path), unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), entry.Path)
	now := make([]byte, len(read)+1)
	if n, _ := file.ReadAt(now, 0); !bytes.Equal(now[:n], read) {
		return errors.Join(errors.New("the host changed it at the same time"), file.Close())
	}
	return errors.Join(overwrite(file, text), file.Sync(), file.Close())
}

// withdraw takes out of the folder what the host has too, so that no token lies there between runs.
func (l *login) withdraw() {
	host, _, hostErr := l.readHost()
	inside, err := orEmpty(l.read(l.File))
	if hostErr != nil || err != nil {
		return
	}
	before := len(inside)
	for key := range l.Fields.pick(host) {
		if reflect.DeepEqual(inside[key], host[key]) {
			delete(inside, key)
		}
	}
	if len(inside) < before {
		l.warn(l.writeInside(inside), "a copy of the login of %s stays in %s", l.preset.Name, l.Path)
	}
}
