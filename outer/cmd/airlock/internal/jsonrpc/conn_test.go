package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

// echo answers each request with its params.
type echo struct{}

func (echo) Request(r *Request) (Work, error) {
	return func() (any, error) { return r.Params, nil }, nil
}

func (echo) Notification(string, json.RawMessage) error { return nil }

func (echo) Describe(err error) *Error {
	e, _ := errors.AsType[*Error](err)
	return &Error{Code: e.Code}
}

func exchange(t *testing.T, in string) string {
	var out bytes.Buffer
	NewConn(t.Context(), echo{}).Serve(strings.NewReader(in), &out)
	return out.String()
}

var exchanges = map[string]string{
	`{"jsonrpc":"2.0","id":1,"method":"m","params":{"a":"<"}}` + "\r\n": `"id":1,"result":{"a":"<"}`,
	`{"jsonrpc":"2.0","id":"1","method":"m","params":null}`:             `"id":"1","result":{}`,
	`{"jsonrpc":"2.0","id":9007199254740993,"method":"m"}`:              `"id":9007199254740993,"result":{}`,
	`{"jsonrpc":"2.0","id":1,"method":"m","params":[]}`:                 `"id":1,"error":{"code":-32602,"message":""}`,
	`{"jsonrpc":"2.0","id":1,"METHOD":"m"}`:                             `"id":1,"error":{"code":-32600,"message":""}`,
	`{"jsonrpc":"2.0","id":1.5,"method":"m"}`:                           `"id":null,"error":{"code":-32600,"message":""}`,
	`{"jsonrpc":"2.0","id":1,"method":"m"} {}`:                          `"id":null,"error":{"code":-32700,"message":""}`,
	`{"jsonrpc":"2.0","method":"m"}`:                                    "",
	`{"jsonrpc":"2.0","id":7,"result":{}}`:                              "",
	`{"jsonrpc":"2.0","id":null,"error":{}}`:                            "",
	"\n \n":                                                             "",
}

func TestAnswers(t *testing.T) {
	for in, want := range exchanges {
		if want != "" {
			want = `{"jsonrpc":"2.0",` + want + "}\n"
		}
		if got := exchange(t, in); got != want {
			t.Errorf("%s:\nwant %s\n not %s", in, want, got)
		}
	}
}

// FuzzServe checks that any input gets only well-formed answers, at most one a line, and that the server goes on.
func FuzzServe(f *testing.F) {
	for in := range exchanges {
		f.Add(in)
	}
	f.Fuzz(func(t *testing.T, in string) {
		const last = `"the request after the input"`
		if strings.Contains(in, last) {
			return
		}
		out := exchange(t, in+"\n"+`{"jsonrpc":"2.0","method":"m","id":`+last+"}")
		if !strings.Contains(out, last+`,"result"`) || strings.Count(out, "\n") > strings.Count(in, "\n")+2 {
			t.Fatalf("the answers are:\n%s", out)
		}
		for line := range strings.Lines(out) {
			if m, err := parse([]byte(line)); err != nil || m.method != "" || (m.result == nil) == (m.error == nil) {
				t.Fatalf("this is no answer: %s", line)
			}
		}
	})
}
