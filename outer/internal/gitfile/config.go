package gitfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-git/gcfg/v2"
)

// MaxConfig bounds a config file.
const MaxConfig = 16 << 20

// Setting is one line of git's config.
type Setting struct {
	Key   string // as `git config --list` spells it
	Value string
	Bare  bool // it has no equals sign, which means true
}

// Parts splits the key. Only the subsection may hold dots and capitals.
func (s Setting) Parts() (section, subsection, name string) {
	section, rest, _ := strings.Cut(s.Key, ".")
	last := strings.LastIndexByte(rest, '.')
	return section, rest[:max(last, 0)], rest[last+1:]
}

// Config is settings in the order of their file.
type Config []Setting

// Last returns the value that git would use.
func (c Config) Last(key string) string {
	for _, s := range slices.Backward(c) {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// ObjectFormat is the key that names a repository's hash function.
const ObjectFormat = "extensions.objectformat"

// Hash returns the hash function of the repository that has this config.
func (c Config) Hash() Hash {
	if c.Last(ObjectFormat) == "sha256" {
		return SHA256
	}
	return SHA1
}

// ParseConfig reads one file, without what it includes.
func ParseConfig(text []byte) (settings Config, _ error) {
	if len(text) > MaxConfig {
		return nil, errors.New("it is larger than 16 MiB")
	}
	source := oneItemPerLine(bytesToRunes(strings.TrimPrefix(string(text), "\uFEFF") + "\n"))
	err := gcfg.ReadWithOptions(strings.NewReader(source), gcfg.WithCallback(func(e gcfg.Event) error {
		key := strings.ToLower(e.Section) + "."
		if e.HasSubsection {
			key += runesToBytes(e.Subsection) + "."
		}
		if e.Key != "" {
			settings = append(settings, Setting{key + strings.ToLower(e.Key), runesToBytes(e.Value), e.BlankValue})
		}
		return nil
	}))
	return settings, err
}

// To git a config is bytes, and the parser takes only UTF-8. So each byte goes
// in as the rune of that number.
func bytesToRunes(text string) string {
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

func runesToBytes(text string) string {
	bytes := make([]byte, 0, len(text))
	for _, r := range text {
		bytes = append(bytes, byte(r))
	}
	return string(bytes)
}

// oneItemPerLine breaks the line after each section's header. Git lets a
// setting follow there, and the parser does not. Nor does it take one before
// the first header, which means nothing to git.
func oneItemPerLine(text string) string {
	var out strings.Builder
	continued, quoted, inSection := false, false, false
	for line := range strings.Lines(text) {
		for !continued {
			end := headerEnd(line)
			if inSection = inSection || end > 0; end == 0 || strings.TrimSpace(line[end:]) == "" {
				break
			}
			out.WriteString(line[:end] + "\n")
			line = line[end:]
		}
		if continued, quoted = continues(line, continued && quoted); !inSection && !strings.Contains(line, "[") {
			line = "\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

// headerEnd returns the length of the header with which a line starts, or zero.
func headerEnd(line string) int {
	if !strings.HasPrefix(strings.TrimLeft(line, " \t"), "[") {
		return 0
	}
	end, _ := unquotedIndex(line, "]", false)
	return end + 1
}

// continues reports whether the line ends in a backslash that is in no comment, and whether within quotes.
func continues(line string, quoted bool) (continued, stillQuoted bool) {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	comment, quoted := unquotedIndex(line, "#;", quoted)
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 && comment < 0, quoted
}

func unquotedIndex(line, chars string, quoted bool) (index int, endsQuoted bool) {
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == '\\':
			i++
		case line[i] == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(chars, line[i]) >= 0:
			return i, false
		}
	}
	return -1, quoted
}
