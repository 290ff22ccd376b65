package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
)

// Decode reads params into the struct that to points at. It refuses an unknown
// key, since a misspelt one would otherwise be a setting silently lost.
func Decode(params json.RawMessage, to any) error {
	decoder := json.NewDecoder(bytes.NewReader(params))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(to)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return Errorf(InvalidParams, "want %s, not %s", describe(wrong.Type), wrong.Value)
		}
		key := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:] // The rest names Go's embedded structs too.
		return Errorf(InvalidParams, "%q must be %s, not %s", key, describe(wrong.Type), wrong.Value)
	} else if err != nil {
		return Errorf(InvalidParams, "%s", strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
	}
	return nil
}

func describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.String:
		return "a string"
	case kind == reflect.Struct:
		return "an object"
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "a string in base64"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Float64:
		return "a number"
	default:
		return "an integer in the range of " + kind.String()
	}
}
