package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/tailscale/hujson"
)

// object is a JSON object whose numbers keep their digits.
type object = map[string]any

// parseObject also takes comments, which some agents allow in their settings.
func parseObject(text []byte) (parsed object, err error) {
	if !json.Valid(text) {
		if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
			return nil, errors.New("it is not JSON")
		} else if text, err = hujson.Standardize(bytes.Clone(text)); err != nil {
			return nil, errors.New("it is not JSON") // The error would quote it.
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&parsed) != nil || parsed == nil {
		return nil, errors.New("it is not a JSON object")
	}
	if isDeeper(parsed, maxDepth) {
		return nil, errors.New("it is nested too deeply")
	}
	return parsed, nil
}

// maxDepth bounds the indentation, which would grow with its square.
const maxDepth = 32

func isDeeper(value any, limit int) bool {
	var inner []any
	switch value := value.(type) {
	case []any:
		inner = value
	case object:
		inner = slices.Collect(maps.Values(value))
	}
	return limit < 0 || slices.ContainsFunc(inner, func(each any) bool { return isDeeper(each, limit-1) })
}

// maxBrackets bounds the recursion of hujson, which has no limit of its own.
const maxBrackets = 10_000

func format(value any) []byte {
	text, _ := json.MarshalIndent(value, "", "  ") // It came from JSON.
	return append(text, '\n')
}

// applyChanges makes in to the changes that lead from old to next.
func applyChanges(to, old, next object) {
	for key := range old {
		if _, kept := next[key]; !kept {
			delete(to, key)
		}
	}
	for key, value := range next {
		was, had := old[key]
		inner, isObject := value.(object)
		own, ownIsObject := to[key].(object)
		switch oldInner, _ := was.(object); {
		case had && reflect.DeepEqual(was, value):
		case isObject && ownIsObject:
			applyChanges(own, oldInner, inner)
		default:
			to[key] = value
		}
	}
}
