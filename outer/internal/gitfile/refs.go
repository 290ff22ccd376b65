package gitfile

import (
	"errors"
	"strings"
)

var errRef = errors.New("it is no ref that git can read")

// Ref names an object, or else another ref.
type Ref struct {
	Name   string
	Object ID
	Target string
	// Entry is the whole entry of a log that names the object. Git keeps that only for as long as the rest says.
	Entry string
}

// IsRefName follows git-check-ref-format(1).
func IsRefName(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	forbidden := func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r) }
	return !strings.ContainsFunc(name, forbidden) && !strings.Contains(name, "..") && !strings.Contains(name, "@{") && !strings.HasSuffix(name, ".")
}

// ParseRef reads a ref's own file.
func ParseRef(name string, file []byte, hash Hash) (Ref, error) {
	line := strings.TrimSuffix(string(file), "\n")
	if target, ok := strings.CutPrefix(line, "ref: "); ok {
		return Ref{Name: name, Target: target}, nil
	} else if id, ok := hash.ParseID(line); ok {
		return Ref{Name: name, Object: id}, nil
	}
	return Ref{}, errRef
}

// ParsePackedRefs reads that file, as git writes it: with whole lines, sorted if it says so.
func ParsePackedRefs(file []byte, hash Hash) (refs []Ref, _ error) {
	text, sorted, peelable := string(file), false, false
	if first, rest, ok := strings.Cut(text, "\n"); ok && strings.HasPrefix(first, "# pack-refs with: ") {
		text, sorted = rest, strings.Contains(first, "sorted")
	}
	for line := range strings.Lines(text) {
		line, whole := strings.CutSuffix(line, "\n")
		line, isPeeled := strings.CutPrefix(line, "^")
		digits, name, named := strings.Cut(line, " ")
		id, ok := hash.ParseID(digits)
		switch {
		case !whole || !ok || isPeeled == named || isPeeled && !peelable:
			return nil, errRef
		case named && sorted && len(refs) > 0 && refs[len(refs)-1].Name >= name:
			return nil, errRef
		case named:
			refs = append(refs, Ref{Name: name, Object: id})
		}
		peelable = named
	}
	return refs, nil
}

// ParseReflog returns the objects that a ref's log names. Like git, it skips what it cannot read.
func ParseReflog(name string, file []byte, hash Hash) (refs []Ref) {
	for entry := range strings.Lines(string(file)) {
		line := entry
		for range 2 {
			var digits string
			digits, line, _ = strings.Cut(line, " ")
			if id, ok := hash.ParseID(digits); ok && !id.IsZero() {
				refs = append(refs, Ref{Name: name, Object: id, Entry: entry})
			}
		}
	}
	return refs
}
