package control

import (
	"encoding/binary"
	"errors"
	"reflect"
)

var errMalformed = errors.New("malformed control message")

// Codec converts a message's fields to or from bytes. Both directions visit the
// same fields, so they cannot disagree. Strings are bytes: nothing here knows about UTF-8.
type Codec struct {
	data     []byte
	decoding bool
	broken   bool
}

// Message points to a struct that can be sent over a Conn. Its body is its
// fields in the order of their declaration, unless it has a method
// Fields(*Codec), which then visits what is to be sent.
type Message interface {
	// Kind tells the message from the others on its connection.
	Kind() Kind
}

// Encode returns the body of m.
func Encode(m Message) []byte {
	var c Codec
	c.message(m)
	return c.data
}

// Decode fills m from a body, all of which must be used.
func Decode(body []byte, m Message) error {
	c := Codec{data: body, decoding: true}
	c.message(m)
	if c.broken || len(c.data) > 0 {
		return errMalformed
	}
	return nil
}

func (c *Codec) message(m Message) {
	if custom, ok := m.(interface{ Fields(*Codec) }); ok {
		custom.Fields(c)
	} else {
		c.value(reflect.ValueOf(m).Elem())
	}
}

func (c *Codec) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			c.value(v.Field(i))
		}
	case reflect.Slice:
		if n := c.length(v.Len()); c.decoding {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			c.value(v.Index(i))
		}
	case reflect.String:
		if n := c.length(v.Len()); c.decoding {
			v.SetString(string(c.data[:n]))
			c.data = c.data[n:]
		} else {
			c.data = append(c.data, v.String()...)
		}
	case reflect.Bool:
		Bool(c, v.Addr().Interface().(*bool))
	default: // A number. One that is decoded must fit its type.
		n := int64Of(v)
		if Int(c, &n); c.decoding {
			v.Set(reflect.ValueOf(n).Convert(v.Type()))
		}
		if int64Of(v) != n {
			c.fail()
		}
	}
}

func int64Of(v reflect.Value) int64 { return v.Convert(reflect.TypeFor[int64]()).Int() }

// Int visits a number.
func Int[T ~int | ~int64 | ~uint8 | ~uint16 | ~uint32](c *Codec, v *T) {
	if !c.decoding {
		c.data = binary.AppendVarint(c.data, int64(*v))
		return
	}
	n, size := binary.Varint(c.data)
	if size <= 0 || int64(T(n)) != n {
		c.fail()
		return
	}
	*v, c.data = T(n), c.data[size:]
}

// Bool visits a truth value.
func Bool(c *Codec, v *bool) {
	var n uint8
	if *v {
		n = 1
	}
	if Int(c, &n); c.decoding {
		*v = n != 0
	}
}

// String visits a string of any bytes.
func String[T ~string](c *Codec, v *T) { c.value(reflect.ValueOf(v).Elem()) }

// Strings visits a list of strings.
func Strings(c *Codec, v *[]string) { List(c, v, String[string]) }

// List visits a list, and each of its elements with visit.
func List[T any](c *Codec, v *[]T, visit func(*Codec, *T)) {
	if n := c.length(len(*v)); c.decoding {
		*v = make([]T, n)
	}
	for i := range *v {
		visit(c, &(*v)[i])
	}
}

// Optional visits a pointer, and what it points to with visit.
func Optional[T any](c *Codec, v **T, visit func(*Codec, *T)) {
	present := *v != nil
	if Bool(c, &present); present && c.decoding {
		*v = new(T)
	}
	if present {
		visit(c, *v)
	}
}

// length visits a count. A decoded one never exceeds the bytes that are left,
// which bounds what a forged message can make its reader allocate.
func (c *Codec) length(n int) int {
	if Int(c, &n); c.decoding && (n < 0 || n > len(c.data)) {
		c.fail()
		return 0
	}
	return n
}

func (c *Codec) fail() { c.data, c.broken = nil, true }
