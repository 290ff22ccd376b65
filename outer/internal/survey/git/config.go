//go:build linux

package git

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-git/gcfg/v2"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

const maxConfig = 16 << 20

// setting is one line of git's config.
type setting struct {
	Key   string // as `git config --list` spells it
	Value string
}

type config []setting

// last returns the value that git would use.
func (c config) last(key string) string {
	for _, s := range slices.Backward(c) {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// readConfig reads one file, without what it includes.
func readConfig(look *hostfs.Reader, name string) (settings config) {
	read(look, look.Lookup(name), func(file io.Reader) (err error) {
		settings, err = parseConfig(file)
		return err
	})
	return settings
}

// read hands an ordinary file to parse. Git gets nothing out of anything else.
func read(look *hostfs.Reader, entry hostfs.Entry, parse func(io.Reader) error) {
	if !entry.IsRegular() {
		return
	}
	if file, err := hostfs.OpenRegular(entry.Path); look.Fail(entry.Path, err) {
		defer file.Close()
		look.Fail(entry.Path, parse(file))
	}
}

func parseConfig(file io.Reader) (settings config, _ error) {
	text, err := io.ReadAll(io.LimitReader(file, maxConfig+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxConfig {
		return nil, errors.New("it is larger than 16 MiB")
	}
	source := oneItemPerLine(bytesToRunes(strings.TrimPrefix(string(text), "\uFEFF") + "\n"))
	err = gcfg.ReadWithOptions(strings.NewReader(source), gcfg.WithCallback(func(e gcfg.Event) error {
		key := strings.ToLower(e.Section) + "."
		if e.HasSubsection {
			key += runesToBytes(e.Subsection) + "."
		}
		if e.Key != "" {
			settings = append(settings, setting{key + strings.ToLower(e.Key), runesToBytes(e.Value)})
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
