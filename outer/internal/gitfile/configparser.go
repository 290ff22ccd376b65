package gitfile

import (
	"errors"
	"fmt"
	"strings"
)

// ParseConfig reads one file, without what it includes. From its first section on, it takes
// what git does, but for a NUL in a setting, and for settings that would take too much memory.
func ParseConfig(text []byte) (Config, error) {
	if len(text) > MaxConfig {
		return nil, errors.New("it is larger than 16 MiB")
	}
	source := strings.ReplaceAll(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n", "\n")
	p := configParser{rest: source, room: min(roomPerByte*len(source), maxRoom)}
	if err := p.parse(); err != nil {
		beforeFault := source[:len(source)-len(p.rest)-1]
		return p.settings, fmt.Errorf("line %d has %w", 1+strings.Count(beforeFault, "\n"), err)
	}
	return p.settings, nil
}

type configParser struct {
	rest     string
	section  string // with its subsection
	settings Config
	room     int // in bytes, for more of them
}

// Each key repeats its section, so a small file could take gigabytes. These bound the settings' memory.
const (
	roomPerByte = 128 // of the file
	maxRoom     = 4 * MaxConfig
	perSetting  = 64 // beside its key
)

const (
	blanks   = " \t\r"
	letters  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	keyBytes = letters + "0123456789-"
)

func isOneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// next takes a byte. Past the end there are only newlines.
func (p *configParser) next() byte {
	if p.rest == "" {
		return '\n'
	}
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
}

// span takes bytes for as long as they are in set.
func (p *configParser) span(set string) string {
	before := p.rest
	p.rest = strings.TrimLeft(before, set)
	return before[:len(before)-len(p.rest)]
}

func (p *configParser) skipLine() { _, p.rest, _ = strings.Cut(p.rest, "\n") }

func (p *configParser) parse() (err error) {
	p.skipPreamble()
	for p.rest != "" && err == nil {
		err = p.item()
	}
	return err
}

// skipPreamble goes to the first section. Git ignores or refuses all before that, so a file that is no config has no settings.
func (p *configParser) skipPreamble() {
	for p.rest != "" && p.rest[0] != '[' {
		if start := p.rest; p.item() != nil && start[len(start)-len(p.rest)-1] != '\n' {
			p.skipLine()
		}
	}
}

func (p *configParser) item() error {
	if isOneOf(p.rest[0], letters) {
		return p.setting()
	}
	switch c := p.next(); {
	case c == '[':
		return p.header()
	case isOneOf(c, "#;"):
		p.skipLine()
	case !isOneOf(c, blanks+"\n"):
		return errors.New("neither a section nor a setting")
	}
	return nil
}

var errHeader = errors.New("a malformed section header")

// header reads what follows the opening bracket.
func (p *configParser) header() error {
	name := []byte(strings.ToLower(p.span(keyBytes + ".")))
	if p.span(blanks) != "" {
		if p.next() != '"' {
			return errHeader
		}
		name = append(name, '.')
		for c := p.next(); c != '"'; c = p.next() {
			if c == '\\' {
				c = p.next()
			}
			if name = append(name, c); c == '\n' {
				return errHeader
			}
		}
	}
	if p.section = string(name); p.next() != ']' || p.section == "" {
		return errHeader
	}
	return nil
}

func (p *configParser) setting() (err error) {
	name, s := p.span(keyBytes), Setting{}
	switch p.span(" \t"); p.next() {
	case '\n':
		s.Bare = true
	case '=':
		s.Value, err = p.value()
	default:
		err = errors.New("a malformed name")
	}
	if err != nil || p.section == "" {
		return err
	}
	s.Key = p.section + "." + strings.ToLower(name)
	if p.room -= perSetting + len(s.Key); p.room < 0 {
		return errors.New("too many settings before it, or too long a section name")
	} else if strings.Contains(s.Key, "\x00") || strings.Contains(s.Value, "\x00") { // Git would cut it short there.
		return errors.New("a NUL byte in its setting")
	}
	p.settings = append(p.settings, s)
	return nil
}

// value reads to the end of the line, and drops the unquoted blanks at both ends.
func (p *configParser) value() (string, error) {
	const escaped, meant = `\"ntb`, "\\\"\n\t\b"
	var value []byte
	for quoted, length := false, 0; ; {
		switch c := p.next(); {
		case c == '\n' && quoted:
			return "", errors.New("no closing quote")
		case c == '\n':
			return string(value[:length]), nil
		case !quoted && isOneOf(c, "#;"):
			p.skipLine()
			return string(value[:length]), nil
		case !quoted && isOneOf(c, blanks):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c != '\\':
			value = append(value, c)
		default:
			if c = p.next(); isOneOf(c, escaped) {
				value = append(value, meant[strings.IndexByte(escaped, c)])
			} else if c != '\n' { // That continues the line.
				return "", errors.New("an unknown escape")
			}
		}
		length = len(value)
	}
}
