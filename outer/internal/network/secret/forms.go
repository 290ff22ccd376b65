package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// form is one spelling of a value, and the same spelling of its stand-in.
type form struct {
	real, standIn []byte
	public        int // how many of its first bytes the sandbox may know
}

type forms []form

// formsOf returns the value as it is sent, and as a server would most likely quote it.
func formsOf(s *secret) (all forms) {
	quoted := func(text string) string {
		encoded, _ := json.Marshal(text) // A string cannot fail.
		return string(encoded[1 : len(encoded)-1])
	}
	spellings := []func(string) string{
		func(text string) string { return text }, url.QueryEscape, quoted,
		func(text string) string { return strings.ReplaceAll(quoted(text), "/", `\/`) },
		base64At(0), base64At(1), base64At(2),
	}
	for i, spell := range spellings {
		next := form{[]byte(spell(s.value)), []byte(spell(s.standIn)), len(spell(knownPrefix(s.value)))}
		if (i == 0 || len(next.real) >= minConcealed) && !slices.ContainsFunc(all, func(old form) bool { return bytes.Equal(old.real, next.real) }) {
			all = append(all, next)
		}
	}
	return all
}

// base64At spells text as it shows in base64 after so many other bytes, less
// the characters at each end that also depend on its neighbours.
func base64At(offset int) func(string) string {
	return func(text string) string {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
		end := (offset + len(text)) * 8 / 6
		return encoded[min(end, (offset*8+5)/6):end]
	}
}

// goesOn reports whether a form begins with all of data, and has more.
func (all forms) goesOn(data []byte) bool {
	return slices.ContainsFunc(all, func(f form) bool { return len(f.real) > len(data) && bytes.HasPrefix(f.real, data) })
}

func (all forms) longest() (size int) {
	for _, f := range all {
		size = max(size, len(f.real))
	}
	return size
}

func (all forms) redact(data []byte, keepLength bool) []byte {
	var out bytes.Buffer
	r := redactor{forms: all, out: &out, keepLength: keepLength}
	_, _ = r.Write(data) // A Buffer cannot fail.
	_ = r.finish()
	return out.Bytes()
}

func (all forms) redactText(text string) string { return string(all.redact([]byte(text), false)) }

func (all forms) redactHeader(header http.Header) {
	maps.DeleteFunc(header, func(name string, _ []string) bool { return all.inName(name) })
	for name, values := range header {
		for i, value := range values {
			if name == "Trailer" && all.inName(value) {
				value = ""
			}
			if name != "Content-Length" { // A number, which a short value would spoil.
				values[i] = all.redactText(value)
			}
		}
	}
}

// inName disregards case, which is changed in a field's name.
func (all forms) inName(name string) bool {
	return slices.ContainsFunc(all, func(f form) bool {
		return len(f.real) >= minConcealed && strings.Contains(strings.ToLower(name), strings.ToLower(string(f.real)))
	})
}
