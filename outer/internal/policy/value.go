package policy

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// This file has the syntax of each kind of value. A parser's error finishes a
// sentence that names the setting and the value.

const (
	pathPattern    = `(~|(~/|[^~\x00])[^\x00]*)`
	portPattern    = `0*([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])`
	portNumber     = `"type": "integer", "minimum": 1, "maximum": 65535`
	decimalPattern = `([0-9]+\.?[0-9]*|\.[0-9]+)`
)

func verbatim(text string) string { return text }

var hostValue = codec[string]{Syntax{Placeholder: "HOST[:PORT]", Pattern: `[^\x00]+`}, parseText, verbatim}

func parseText(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("must not be empty")
	case strings.Contains(text, "\x00"):
		return "", errors.New("must not contain a NUL byte")
	}
	return text, nil
}

var (
	pathValue   = codec[string]{Syntax{Placeholder: "PATH", IsPath: true, Pattern: pathPattern}, parsePath, verbatim}
	folderValue = codec[string]{Syntax{Placeholder: "DIR", IsFolder: true, Pattern: pathPattern}, parsePath, verbatim}
)

func parsePath(text string) (string, error) {
	// Taken as a name in the workspace, ~bob/.ssh would protect nothing.
	if first, _, _ := strings.Cut(text, "/"); strings.HasPrefix(first, "~") && first != "~" {
		return "", errors.New("~user is not expanded: write the full path, or ./~ for a name that starts with ~")
	}
	return parseText(text)
}

var variableValue = codec[string]{
	Syntax{Placeholder: "NAME[=VALUE]", Pattern: `[^=*?,$\x00-\x20\x7f-\x9f]+(=[^\x00]*)?`, secret: true},
	parseVariable, verbatim,
}

func parseVariable(text string) (string, error) {
	// Names such as INPUT_DRY-RUN are in real use, so only sure mistakes are refused.
	mistaken := func(r rune) bool { return r <= ' ' || unicode.IsControl(r) || strings.ContainsRune("*?,$", r) }
	if name, _, _ := strings.Cut(text, "="); name == "" || strings.ContainsFunc(name, mistaken) {
		return "", errors.New("must start with one variable's name, without spaces, control bytes or any of * ? , $")
	}
	return parseText(text)
}

var secretValue = codec[Secret]{
	Syntax{Placeholder: "NAME@HOST[,HOST...]", Pattern: `[^@=*?,$\x00-\x20\x7f-\x9f]+@[^,\x00]+(,[^,\x00]+)*`, secret: true, unique: true},
	parseSecret, formatSecret,
}

func parseSecret(text string) (Secret, error) {
	name, hosts, _ := strings.Cut(text, "@")
	secret := Secret{Name: name, Hosts: strings.Split(hosts, ",")}
	if _, err := parseVariable(name); err != nil || strings.Contains(name, "=") || slices.Contains(secret.Hosts, "") {
		return Secret{}, errors.New("must be a variable's name, @ and one or more hosts; the value comes from the environment")
	}
	_, err := parseText(hosts)
	return secret, err
}

func formatSecret(s Secret) string { return s.Name + "@" + strings.Join(s.Hosts, ",") }

var draftValue = codec[string]{Syntax{Placeholder: "NAME", Pattern: `[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}`}, parseDraft, verbatim}

func parseDraft(text string) (string, error) {
	odd := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-", r)
	}
	if text == "" || len(text) > 64 || text[0] == '.' || text[0] == '-' || strings.ContainsFunc(text, odd) {
		return "", errors.New("must be 1 to 64 letters, digits, _ . or -, and not start with . or -")
	}
	return text, nil
}

var booleanValue = codec[bool]{Syntax{}, parseBoolean, strconv.FormatBool}

func parseBoolean(text string) (bool, error) {
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("must be true or false")
	}
	return value, nil
}

var mountValue = codec[Mount]{
	Syntax{Placeholder: "SRC:DEST[:rw]", IsPath: true, Pattern: pathPattern + `:/[^:\x00]+(:r[ow])?`, unique: true},
	parseMount, formatMount,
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

var portValue = codec[uint16]{Syntax{Placeholder: "PORT", Pattern: portPattern, Number: portNumber, unique: true}, parsePort, formatPort}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("must be a port from 1 to 65535")
	}
	return uint16(port), nil
}

func formatPort(port uint16) string { return strconv.Itoa(int(port)) }

var portMapValue = codec[PortMap]{
	Syntax{Placeholder: "[HOSTPORT:]PORT", Pattern: `(` + portPattern + `:)?` + portPattern, Number: portNumber, unique: true},
	parsePortMap, formatPortMap,
}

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

var descriptorValue = codec[int]{
	Syntax{Placeholder: "N", Pattern: `0*([3-9]|[1-9][0-9]{1,9})`, Number: `"type": "integer", "minimum": 3, "maximum": 2147483647`, unique: true},
	parseDescriptor, strconv.Itoa,
}

func parseDescriptor(text string) (int, error) {
	fd, err := strconv.ParseUint(text, 10, 31)
	if err != nil || fd <= 2 {
		return 0, errors.New("must be a descriptor above 2; the standard streams are always passed")
	}
	return int(fd), nil
}

var durationValue = codec[time.Duration]{
	Syntax{
		Placeholder: "DURATION",
		Pattern:     decimalPattern + `|\+?0|\+?(` + decimalPattern + `(ns|us|µs|μs|ms|s|m|h))+`,
		Number:      `"type": "number", "minimum": 0`,
	},
	parseDuration, time.Duration.String,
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

// modeValue is the syntax of a mode.
func modeValue[T ~string](valid ...T) codec[T] {
	choices := make([]string, len(valid))
	for i, value := range valid {
		choices[i] = string(value)
	}
	parse := func(text string) (T, error) {
		if !slices.Contains(choices, text) {
			return "", fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
		}
		return T(text), nil
	}
	return codec[T]{Syntax{Placeholder: strings.Join(choices, "|"), Choices: choices}, parse, func(value T) string { return string(value) }}
}
