package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// The error codes of JSON-RPC.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	MethodNotFound = -32601
	InvalidParams  = -32602
	ServerError    = -32000
)

// Error is the error object of an answer.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    any    `json:"data,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error whose message is formatted as by fmt.Sprintf.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ID names a request. It is the JSON text of a string or an integer, or empty for null.
type ID string

// MarshalJSON implements json.Marshaler.
func (id ID) MarshalJSON() ([]byte, error) {
	if id == "" {
		return []byte("null"), nil
	}
	return []byte(id), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (id *ID) UnmarshalJSON(text []byte) error {
	if _, err := strconv.ParseInt(string(text), 10, 64); err != nil && !bytes.HasPrefix(text, []byte(`"`)) {
		return errors.New("an id must be a string or an integer")
	}
	*id = ID(text)
	return nil
}

// message is a request, a notification if it has no id, or an answer if it has no method.
type message struct {
	id                    ID
	method                string
	params, result, error json.RawMessage
}

// parse reads one line. After an error, the id is still valid if it is not empty.
func parse(line []byte) (m message, _ *Error) {
	if !utf8.Valid(line) { // encoding/json would replace the bytes.
		return m, Errorf(ParseError, "the line is not UTF-8")
	}
	var members map[string]json.RawMessage // Unlike a struct, this minds the case of keys.
	err := json.Unmarshal(line, &members)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		return m, Errorf(ParseError, "the line is not JSON: %v", err)
	} else if members == nil {
		return m, Errorf(InvalidRequest, "a message must be one object; there are no batches")
	}

	m.params, m.result, m.error = members["params"], members["result"], members["error"]
	id, method := members["id"], members["method"]
	if method == nil && id != nil && (m.result != nil || m.error != nil) {
		_ = m.id.UnmarshalJSON(id) // An answer is never answered, or two peers could go on for ever.
		return m, nil
	}
	if id != nil {
		if err := m.id.UnmarshalJSON(id); err != nil {
			return m, Errorf(InvalidRequest, "%v", err)
		}
	}
	var version string
	switch {
	case json.Unmarshal(members["jsonrpc"], &version) != nil || version != "2.0":
		return m, Errorf(InvalidRequest, `a message needs "jsonrpc": "2.0"`)
	case json.Unmarshal(method, &m.method) != nil || m.method == "":
		return m, Errorf(InvalidRequest, "a request needs the name of a method")
	case m.params == nil || string(m.params) == "null":
		m.params = json.RawMessage("{}")
	case m.params[0] != '{':
		return m, Errorf(InvalidParams, "params must be an object")
	}
	return m, nil
}

// outgoing is a message to send.
type outgoing struct {
	Version string `json:"jsonrpc"`
	ID      *ID    `json:"id,omitempty"`
	Method  string `json:"method,omitempty"`
	Params  any    `json:"params,omitempty"`
	Result  any    `json:"result,omitempty"`
	Error   *Error `json:"error,omitempty"`
}

func (m outgoing) encode() ([]byte, error) {
	m.Version = "2.0"
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(m)
	return line.Bytes(), err
}
