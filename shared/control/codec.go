package control

import (
	"encoding/binary"
	"errors"
	"reflect"
)

var errMalformed = errors.New("malformed control message")

// Message points to a struct that can be sent over a Conn. Its body is its
// fields, all exported, in the order of their declaration.
type Message interface {
	// Kind tells the message from the others on its connection.
	Kind() Kind
}

// Encode returns the body of m. Strings are bytes: nothing here knows about UTF-8.
func Encode(m Message) []byte { return appendValue(nil, reflect.ValueOf(m).Elem()) }

func appendValue(body []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			body = appendValue(body, v.Field(i))
		}
	case reflect.Slice:
		body = binary.AppendVarint(body, int64(v.Len()))
		for i := range v.Len() {
			body = appendValue(body, v.Index(i))
		}
	case reflect.Pointer:
		if body = appendBool(body, !v.IsNil()); !v.IsNil() {
			body = appendValue(body, v.Elem())
		}
	case reflect.String:
		body = append(binary.AppendVarint(body, int64(v.Len())), v.String()...)
	case reflect.Bool:
		body = appendBool(body, v.Bool())
	default:
		body = binary.AppendVarint(body, int64Of(v))
	}
	return body
}

func appendBool(body []byte, set bool) []byte {
	if set {
		return binary.AppendVarint(body, 1)
	}
	return binary.AppendVarint(body, 0)
}

func int64Of(v reflect.Value) int64 { return v.Convert(reflect.TypeFor[int64]()).Int() }

// Decode fills m from a body, all of which must be used.
func Decode(body []byte, m Message) error {
	d := decoder{rest: body}
	if d.value(reflect.ValueOf(m).Elem()); d.broken || len(d.rest) > 0 {
		return errMalformed
	}
	return nil
}

type decoder struct {
	rest   []byte
	broken bool
}

func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			d.value(v.Field(i))
		}
	case reflect.Slice:
		n := d.length()
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			d.value(v.Index(i))
		}
	case reflect.Pointer:
		if v.SetZero(); d.truth() {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(v.Elem())
		}
	case reflect.String:
		n := d.length()
		v.SetString(string(d.rest[:n]))
		d.rest = d.rest[n:]
	case reflect.Bool:
		v.SetBool(d.truth())
	default:
		n := d.number()
		v.Set(reflect.ValueOf(n).Convert(v.Type()))
		d.require(int64Of(v) == n) // It fits its type.
	}
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if !d.require(size > 0) {
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) truth() bool {
	n := d.number()
	return d.require(n == 0 || n == 1) && n == 1
}

// length never exceeds the bytes that are left, which bounds what a forged
// message can make its reader allocate.
func (d *decoder) length() int {
	if n := d.number(); d.require(n >= 0 && n <= int64(len(d.rest))) {
		return int(n)
	}
	return 0
}

func (d *decoder) require(holds bool) bool {
	if !holds {
		d.rest, d.broken = nil, true
	}
	return holds
}
