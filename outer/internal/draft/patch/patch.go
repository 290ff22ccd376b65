// Package patch writes changes to files in the format of `git diff --binary`.
package patch

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// maxText bounds a file that is compared by lines, in memory. A larger one is written like a binary one.
const maxText = 16 << 20

// Side is a file or a symlink, before or after. The zero value is none.
type Side struct {
	Mode uint32 // with the type bits
	Size int64
	Open func() (io.ReadCloser, error)
}

const symlinkMode = 0o120000

// gitMode keeps no more of a mode than git does.
func (s Side) gitMode() uint32 {
	switch {
	case s.Mode == 0:
		return 0
	case s.Mode&0o170000 == symlinkMode:
		return symlinkMode
	case s.Mode&0o100 != 0:
		return 0o100755
	default:
		return 0o100644
	}
}

func (s Side) copyTo(w io.Writer) error {
	if s.Mode == 0 {
		return nil
	}
	content, err := s.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.CopyN(w, content, s.Size)
	return err
}

// text returns the content, unless that is no text.
func (s Side) text() (_ []byte, isText bool, _ error) {
	if s.Size > maxText {
		return nil, false, nil
	}
	var content bytes.Buffer
	err := s.copyTo(&content)
	return content.Bytes(), bytes.IndexByte(content.Bytes(), 0) < 0, err
}

// Writer writes one patch. Out keeps a failure to write, for whoever flushes it.
type Writer struct {
	Out  *bufio.Writer
	Hash gitfile.Hash
}

func (w Writer) printf(format string, args ...any) { _, _ = fmt.Fprintf(w.Out, format, args...) }

// Write adds one file. It writes nothing if git would see no difference.
func (w Writer) Write(name string, before, after Side) error {
	oldMode, newMode := before.gitMode(), after.gitMode()
	if oldMode != 0 && newMode != 0 && (oldMode == symlinkMode) != (newMode == symlinkMode) {
		return cmp.Or(w.Write(name, before, Side{}), w.Write(name, Side{}, after))
	}
	oldID, err := w.id(before)
	newID, newErr := w.id(after)
	if err = cmp.Or(err, newErr); err != nil || oldID == newID && oldMode == newMode {
		return err
	}
	oldName, newName, sameMode := Quote("a/"+name), Quote("b/"+name), ""
	w.printf("diff --git %s %s\n", oldName, newName)
	switch {
	case oldMode == 0:
		w.printf("new file mode %o\n", newMode)
		oldName = "/dev/null"
	case newMode == 0:
		w.printf("deleted file mode %o\n", oldMode)
		newName = "/dev/null"
	case oldMode != newMode:
		w.printf("old mode %o\nnew mode %o\n", oldMode, newMode)
	default:
		sameMode = " " + strconv.FormatUint(uint64(oldMode), 8)
	}
	if oldID != newID {
		w.printf("index %s..%s%s\n", oldID, newID, sameMode)
		err = w.content(oldName, newName, before, after)
	}
	_, failure := w.Out.Write(nil)
	return cmp.Or(err, failure)
}

func (w Writer) id(s Side) (string, error) {
	if s.Mode == 0 {
		return strings.Repeat("00", int(w.Hash)), nil
	}
	sum := w.Hash.New()
	_, _ = fmt.Fprintf(sum, "blob %d\x00", s.Size) // A hash takes all.
	err := s.copyTo(sum)
	return gitfile.ID(sum.Sum(nil)).String(), err
}

func (w Writer) content(oldName, newName string, before, after Side) error {
	oldText, oldIsText, err := before.text()
	newText, newIsText, newErr := after.text()
	if err = cmp.Or(err, newErr); err != nil {
		return err
	} else if !oldIsText || !newIsText {
		w.printf("GIT binary patch\n")
		return cmp.Or(w.literal(after), w.literal(before))
	}
	// A tab ends a name that has a space. The library's first line is its own.
	end := func(name string) string { return name + strings.Repeat("\t", min(strings.Count(name, " "), 1)) }
	_, hunks, _ := bytes.Cut(diff.Diff(end(oldName), oldText, end(newName), newText), []byte("\n"))
	_, err = w.Out.Write(hunks)
	return err
}

// Quote writes a name as git does, in C's syntax if it has any byte that is not plain ASCII.
func Quote(name string) string {
	var quoted strings.Builder
	for _, b := range []byte(name) {
		if b == '"' || b == '\\' {
			quoted.WriteString(`\` + string(b))
		} else if b < ' ' || b > '~' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	if quoted.Len() == len(name) {
		return name
	}
	return `"` + quoted.String() + `"`
}
