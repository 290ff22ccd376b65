//go:build linux

package gate

import (
	"encoding/binary"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/gitfile"
)

// A checkout inside cannot write a tracked file that is read-only, such as an editor's
// settings. Git then stages the new content with no size or time, and the old file looks
// like an edit, which `commit -a` would record. So inside, such an entry is disguised as
// one that matches the file. The host's index stays true, and its git shows the difference.

// assumeUnchanged is in the first byte of an entry's flags.
const assumeUnchanged = 0x80

// staleEntries returns those of an index, by name, with their files' host paths as names.
func (s *share) staleEntries(hash gitfile.Hash, tops []string, index []byte) map[string]gitfile.Entry {
	stale := map[string]gitfile.Entry{}
	_, err := gitfile.ParseIndex(index, hash, func(entry gitfile.Entry) {
		if name := entry.Name; entry.Unseen() && entry.Mode&unix.S_IFMT == unix.S_IFREG && name != "" {
			if entry.Name = path.Join(tops[0], name); s.gate.isReadOnlyIn(tops[0], entry.Name) {
				stale[name] = entry
			}
		}
	})
	if err != nil {
		return nil
	}
	return stale
}

func resum(hash gitfile.Hash, index []byte) []byte {
	end := len(index) - int(hash)
	return append(index[:end], hash.Sum(index[:end])...)
}

// mayBeStale reports whether a file of that name could have stale entries.
func (s *share) mayBeStale(name string) bool {
	return path.Base(name) == "index" && s.gate.survey.Load().Git.HasReadOnlyFiles
}

// isFresh reports whether an index is known to have none.
func (s *share) isFresh(name string, o *object) bool {
	fresh, _ := s.freshIndexes.Load(name)
	return fresh == o.version()
}

// disguisedIndex returns an index with its stale entries disguised, if it is one that has some.
func (s *share) disguisedIndex(name string, o *object) (index []byte, hasStale bool) {
	if !s.mayBeStale(name) || s.isFresh(name, o) {
		return nil, false
	}
	v, done := s.view()
	defer done()
	hash, tops := v.Index(name)
	index, err := o.read()
	if err != nil || len(tops) == 0 {
		return nil, false
	}
	stale := s.staleEntries(hash, tops, index)
	if len(stale) == 0 {
		s.freshIndexes.Store(name, o.version())
		return nil, false
	}
	for _, entry := range stale {
		disguise(index[entry.Offset:], hash, entry.Name, o.Mtim.Sec)
	}
	return resum(hash, index), true
}

func disguise(entry []byte, hash gitfile.Hash, file string, indexTime int64) {
	var st unix.Stat_t
	// Git does not go by the size and time of a file that is missing, empty, or as new as the index.
	if unix.Lstat(file, &st) != nil || st.Size == 0 || st.Mtim.Sec >= indexTime {
		entry[gitfile.StatSize+int(hash)] |= assumeUnchanged
	}
	mode := int64(binary.BigEndian.Uint32(entry[24:]))
	for i, word := range []int64{st.Ctim.Sec, st.Ctim.Nsec, st.Mtim.Sec, st.Mtim.Nsec, int64(st.Dev), int64(st.Ino), mode, int64(st.Uid), int64(st.Gid), st.Size} {
		binary.BigEndian.PutUint32(entry[4*i:], uint32(word))
	}
}

// withoutDisguise returns a new index with the entries that are still stale as the host has them, or nil.
func (s *share) withoutDisguise(v rules.View, name string, index []byte) (plain []byte) {
	if !s.mayBeStale(name) {
		return nil
	}
	current, err := s.onHost(name)
	if err != nil {
		return nil
	} else if current.close(); s.isFresh(name, &current) {
		return nil
	}
	hash, tops := v.Index(name)
	old, err := v.Files.Read(name)
	if err != nil || len(tops) == 0 {
		return nil
	}
	stale := s.staleEntries(hash, tops, old)
	if len(stale) == 0 {
		return nil
	}
	plain = slices.Clone(index)
	_, err = gitfile.ParseIndex(index, hash, func(entry gitfile.Entry) {
		if was, ok := stale[entry.Name]; ok {
			flags := gitfile.StatSize + int(hash)
			plain[entry.Offset+flags] &^= assumeUnchanged &^ old[was.Offset+flags]
			if was.Object == entry.Object && was.Mode == entry.Mode {
				copy(plain[entry.Offset:], old[was.Offset:][:gitfile.StatSize])
			}
		}
	})
	if err != nil {
		return nil
	}
	return resum(hash, plain)
}
