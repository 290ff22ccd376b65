//go:build linux

package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/cmd/airlock/internal/jsonrpc"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/sigaction"
)

// object is a JSON object that is only written.
type object = map[string]any

func isNull(value []byte) bool { return len(value) == 0 || string(value) == "null" }

// text is an argument or a path, which may hold any bytes.
type text string

type encodedText struct {
	Base64 []byte `json:"base64"`
}

func (t text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(encodedText{[]byte(t)})
}

func (t *text) UnmarshalJSON(value []byte) error {
	var encoded encodedText
	switch {
	case isNull(value):
		return nil
	case value[0] == '"' && hasLoneSurrogate(string(value)):
		return errors.New(`a string holds half of a surrogate pair; write bytes that are not UTF-8 as {"base64": "..."}`)
	case value[0] == '"':
		return json.Unmarshal(value, (*string)(t))
	case jsonrpc.Decode(value, &encoded) != nil || encoded.Base64 == nil:
		return fmt.Errorf(`%.100s is neither a string nor {"base64": "..."}`, value)
	}
	*t = text(encoded.Base64)
	return nil
}

// hasLoneSurrogate finds the escapes that encoding/json would silently turn into U+FFFD.
func hasLoneSurrogate(literal string) bool {
	if !strings.Contains(literal, `\u`) {
		return false
	}
	var decoded string
	withoutMeant := strings.NewReplacer(`\ufffd`, `\u0020`, "\ufffd", " ").Replace(strings.ToLower(literal))
	return json.Unmarshal([]byte(withoutMeant), &decoded) != nil || strings.Contains(decoded, "\ufffd")
}

// texts is a list of text.
type texts []string

func (t *texts) UnmarshalJSON(value []byte) error {
	var list []*text
	if err := json.Unmarshal(value, &list); err != nil {
		return err
	}
	*t = make(texts, len(list))
	for i, element := range list {
		if element == nil {
			return errors.New("a list of strings holds null")
		}
		(*t)[i] = string(*element)
	}
	return nil
}

// duration is written as in a policy.
type duration time.Duration

func (d *duration) UnmarshalJSON(value []byte) error {
	var p outer.Policy
	if !isNull(value) && p.Merge("", fmt.Appendf(nil, `{"timeout": %s}`, value)) != nil {
		return fmt.Errorf(`the timeout %.100s must be a number of seconds or a string such as "1h30m", and not negative`, value)
	}
	*d = duration(p.Timeout)
	return nil
}

// signal is written as a number or a name.
type signal unix.Signal

func (s *signal) UnmarshalJSON(value []byte) error {
	number, err := strconv.Atoi(string(value))
	if err != nil {
		number = int(unix.SignalNum("SIG" + strings.TrimPrefix(strings.Trim(string(value), `"`), "SIG")))
	}
	if number < 1 || number > int(sigaction.Last) {
		return fmt.Errorf(`%.100s is no signal: give a number, or a name such as "SIGINT"`, value)
	}
	*s = signal(number)
	return nil
}

// size is the size of a terminal.
type size struct {
	Rows uint16 `json:"rows"`
	Cols uint16 `json:"cols"`
}

func (s size) check() error {
	if s.Rows == 0 || s.Cols == 0 {
		return invalid(`a terminal needs "rows" and "cols", each at least 1`)
	}
	return nil
}

// withPolicy is the params that carry a policy.
type withPolicy struct {
	Policy json.RawMessage `json:"policy"`
}

func (w withPolicy) policy() (p outer.Policy, err error) {
	if !isNull(w.Policy) {
		err = p.Merge("policy", w.Policy)
	}
	if len(p.KeepFDs) > 0 { // They would be the server's own: the ways into other sandboxes, or out of this one.
		return p, fault.New(outer.ErrPolicyInvalid, "keep-fd cannot be used through airlock serve").WithHint("send the data as input, or grant a path")
	}
	return p, err
}
