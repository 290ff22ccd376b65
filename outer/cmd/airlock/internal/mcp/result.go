//go:build linux

package mcp

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
	"github.com/airlock/airlock/shared/fault"
)

// result is the answer of a tool. A host shows its model either form, so each is complete.
type result struct {
	Content    []content   `json:"content"`
	Structured *runOutcome `json:"structuredContent,omitempty"`
	IsError    bool        `json:"isError"`
}

type content struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textResult(text string) *result { return &result{Content: []content{{"text", text}}} }

// note adds a line of Airlock's own, apart from what came from the sandbox.
func (r *result) note(line string) {
	line = fault.Printable(line)
	r.Content = append(r.Content, content{"text", "[" + line + "]"})
	if r.Structured != nil {
		r.Structured.Notes = append(r.Structured.Notes, line)
	}
}

// failure is a result and no error of the protocol, so that the model sees it.
func failure(err error) *result {
	text := describe(fault.From(err))
	if _, ok := errors.AsType[*jsonrpc.Error](err); ok {
		text = "invalid arguments: " + err.Error()
	} else if _, ok := errors.AsType[*outer.ExitError](err); ok {
		text = "it was stopped: " + err.Error()
	}
	r := textResult(text)
	r.IsError = true
	return r
}

func describe(e *outer.Error) string {
	return fault.Printable(fmt.Sprintf("%s: %s; hint: %s", e.Code, e.Message, e.Hint))
}

// escaped writes each byte that is not UTF-8 as \xNN, which JSON would lose.
func escaped(data []byte) string {
	var text strings.Builder
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, `\x%02x`, data[0])
		} else {
			text.Write(data[:size])
		}
		data = data[size:]
	}
	return text.String()
}

// wholeCharacters leaves out the last character of data if a cut has split it.
func wholeCharacters(data []byte) []byte {
	for i := len(data) - 1; i > 0 && i > len(data)-utf8.UTFMax; i-- {
		if !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}
