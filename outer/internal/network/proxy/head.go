package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// field is one header or trailer line.
type field struct{ name, value string }

// fields keeps the order and the spelling in which they arrived.
type fields []field

// lineReader reads the lines of one head within maxHeadBytes. It refuses all
// that two HTTP parsers could read differently: bare CR or LF, folded lines,
// control bytes, and space before a colon.
type lineReader struct {
	in   *bufio.Reader
	used int
}

func (r *lineReader) line() (string, error) {
	var raw strings.Builder
	for {
		part, err := r.in.ReadSlice('\n')
		if r.used += len(part); r.used > maxHeadBytes {
			return "", tooLarge(maxHeadBytes>>10, "KiB")
		}
		raw.Write(part)
		if err == nil {
			break
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
	}
	line := strings.TrimSuffix(raw.String(), "\r\n")
	if strings.ContainsFunc(line, func(c rune) bool { return (c < ' ' && c != '\t') || c == 0x7f }) {
		return "", malformed("a line contains a control byte or does not end in CRLF")
	}
	return line, nil
}

// fields reads up to and including the empty line.
func (r *lineReader) fields() (fields, error) {
	var all fields
	for {
		line, err := r.line()
		if err != nil || line == "" {
			return all, err
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || !isToken(name) {
			return nil, malformed("a header line is not NAME: VALUE")
		}
		if len(all) == maxHeadFields {
			return nil, tooLarge(maxHeadFields, "fields")
		}
		all = append(all, field{name, strings.Trim(value, " \t")})
	}
}

func tooLarge(limit int, unit string) error {
	return &failure{status: statusTooLarge, message: fmt.Sprintf("the headers exceed the limit of %d %s", limit, unit)}
}

func isToken(text string) bool {
	const alphabet = "!#$%&'*+-.^_`|~0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return text != "" && strings.Trim(text, alphabet) == ""
}

// values returns the value of each field with that name.
func (f fields) values(name string) (values []string) {
	for _, each := range f {
		if strings.EqualFold(each.name, name) {
			values = append(values, each.value)
		}
	}
	return values
}

// lists reports whether a comma-separated field has that element.
func (f fields) lists(name, element string) bool {
	for each := range strings.SplitSeq(strings.Join(f.values(name), ","), ",") {
		if strings.EqualFold(strings.Trim(each, " \t"), element) {
			return true
		}
	}
	return false
}

// endToEnd returns the fields that may be passed on. It leaves out those about
// this hop, and those about the target and the framing, which the proxy writes
// itself from what it checked.
func (f fields) endToEnd() fields {
	return slices.DeleteFunc(slices.Clone(f), func(each field) bool {
		switch name := strings.ToLower(each.name); name {
		case "host", "content-length", "transfer-encoding",
			"connection", "keep-alive", "te", "upgrade",
			"proxy-connection", "proxy-authorization", "proxy-authenticate", "proxy-authentication-info":
			return true
		default:
			return f.lists("Connection", name)
		}
	})
}

// upgrade returns the fields that offer or accept another protocol, if f does.
func (f fields) upgrade() fields {
	protocols := f.values("Upgrade")
	if len(protocols) == 0 || !f.lists("Connection", "upgrade") {
		return nil
	}
	return fields{{"Connection", "Upgrade"}, {"Upgrade", strings.Join(protocols, ", ")}}
}

// formatHead writes a first line, the fields and the empty line.
func formatHead(first string, groups ...fields) string {
	var head strings.Builder
	head.WriteString(first + "\r\n")
	for _, each := range slices.Concat(groups...) {
		head.WriteString(each.name + ": " + each.value + "\r\n")
	}
	head.WriteString("\r\n")
	return head.String()
}
