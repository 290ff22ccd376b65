package policy

import (
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// The parsers' errors finish a sentence that names the setting and the value.

func verbatim(text string) string { return text }

func parseText(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("must not be empty")
	case strings.Contains(text, "\x00"):
		return "", errors.New("must not contain a NUL byte")
	}
	return text, nil
}

func parsePath(text string) (string, error) {
	// Taken as a name in the workspace, ~bob/.ssh would protect nothing.
	if first, _, _ := strings.Cut(text, "/"); strings.HasPrefix(first, "~") && first != "~" {
		return "", errors.New("~user is not expanded: write the full path, or ./~ for a name that starts with ~")
	}
	return parseText(text)
}

func parseVariable(text string) (string, error) {
	// Names such as INPUT_DRY-RUN are in real use, so only sure mistakes are refused.
	mistaken := func(r rune) bool { return r <= ' ' || unicode.IsControl(r) || strings.ContainsRune("*?,$", r) }
	if name, _, _ := strings.Cut(text, "="); name == "" || strings.ContainsFunc(name, mistaken) {
		return "", errors.New("must start with one variable's name, without spaces, control bytes or any of * ? , $")
	}
	return parseText(text)
}

func parseBoolean(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return value, nil
}

// parseMount reads from the right, so that the source may contain anything.
func parseMount(text string) (Mount, error) {
	rest, writable := strings.CutSuffix(text, ":rw")
	if !writable {
		rest = strings.TrimSuffix(rest, ":ro")
	}
	colon := strings.LastIndexByte(rest, ':')
	if colon < 0 {
		return Mount{}, errors.New("must be SRC:DEST, SRC:DEST:ro or SRC:DEST:rw")
	}
	mount := Mount{Source: rest[:colon], Dest: rest[colon+1:], Writable: writable}
	return mount, mount.check()
}

func (m Mount) check() error {
	if _, err := parsePath(m.Source); err != nil {
		return fmt.Errorf("SRC: %w", err)
	}
	if !path.IsAbs(m.Dest) || strings.ContainsAny(m.Dest, ":\x00") {
		return errors.New("DEST must be an absolute path with no colon or NUL, followed by nothing, :ro or :rw")
	}
	switch top, _, _ := strings.Cut(path.Clean(m.Dest)[1:], "/"); top {
	case "", "proc", "dev":
		return errors.New("DEST must not be / or lie in /proc or /dev, which the sandbox provides itself")
	}
	return nil
}

func formatMount(m Mount) string {
	if m.Writable {
		return m.Source + ":" + m.Dest + ":rw"
	}
	return m.Source + ":" + m.Dest
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("must be a port from 1 to 65535")
	}
	return uint16(port), nil
}

func formatPort(port uint16) string { return strconv.Itoa(int(port)) }

func parsePortMap(text string) (PortMap, error) {
	hostText, insideText, both := strings.Cut(text, ":")
	if !both {
		insideText = hostText
	}
	host, hostErr := parsePort(hostText)
	inside, insideErr := parsePort(insideText)
	if hostErr != nil || insideErr != nil {
		return PortMap{}, errors.New("must be PORT or HOSTPORT:PORT, each from 1 to 65535")
	}
	return PortMap{Host: host, Inside: inside}, nil
}

func formatPortMap(m PortMap) string {
	if m.Host == m.Inside {
		return formatPort(m.Inside)
	}
	return formatPort(m.Host) + ":" + formatPort(m.Inside)
}

func parseDescriptor(text string) (int, error) {
	fd, err := strconv.ParseUint(text, 10, 31)
	if err != nil || fd <= 2 {
		return 0, errors.New("must be a descriptor above 2; the standard streams are always passed")
	}
	return int(fd), nil
}

func parseDuration(text string) (time.Duration, error) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	value, err := time.ParseDuration(text)
	if err != nil || strings.HasPrefix(text, "-") {
		return 0, errors.New("must be a number of seconds or a duration such as 90s or 1h30m, and not negative")
	}
	return value, nil
}
