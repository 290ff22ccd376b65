package policy

import (
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const pinHint = "write the pins again with `airlock pin`"

func (pin Pin) check() error {
	if !path.IsAbs(pin.Path) || strings.Contains(pin.Path, "\x00") {
		return errors.New("path must be absolute, with no NUL byte")
	}
	if _, err := hex.DecodeString(pin.Handle); err != nil {
		return errors.New("handle must be pairs of hexadecimal digits")
	}
	return nil
}

func (d document) mergePins(p *Policy, value hujson.Value) error {
	for _, element := range elements(value) {
		pin, err := d.pin(element)
		if err != nil {
			return err
		}
		p.Pins = append(p.Pins, pin)
	}
	return nil
}

func (d document) pin(value hujson.Value) (Pin, error) {
	members, err := d.members(value, "a pin")
	if err != nil {
		return Pin{}, err
	}
	var pin Pin
	for _, m := range members {
		switch m.key {
		case "path":
			pin.Path, err = d.flagText(m.value, m.key, pathValue.Syntax)
		case "device":
			pin.Device, err = integer(d, m, strconv.ParseUint)
		case "inode":
			pin.Inode, err = integer(d, m, strconv.ParseUint)
		case "birth":
			pin.Birth, err = integer(d, m, strconv.ParseInt)
		case "handle":
			pin.Handle, err = d.str(m.value, m.key)
		default:
			err = d.unknownKey(m, []string{"path", "device", "inode", "birth", "handle"})
		}
		if err != nil {
			return Pin{}, err
		}
	}
	for _, key := range []string{"path", "device", "inode"} {
		if _, found := find(members, key); !found {
			return Pin{}, d.refuse(value.StartOffset, "the pin has no %q", key).WithHint(pinHint)
		}
	}
	if err := pin.check(); err != nil {
		return Pin{}, d.refuse(value.StartOffset, "pin of %q: %v", shorten(pin.Path), err).WithHint(pinHint)
	}
	return pin, nil
}

// integer takes only strings: a bare number may have been rounded on its way
// through jq or JavaScript, and would then pin some other object.
func integer[T int64 | uint64](d document, m member, parse func(text string, base, bits int) (T, error)) (T, error) {
	literal, _ := m.value.Value.(hujson.Literal)
	value, err := parse(literal.String(), 10, 64)
	if err != nil || literal.Kind() != '"' {
		return 0, d.refuse(m.value.StartOffset, "%s must be a 64-bit decimal number in a string", m.key).WithHint(pinHint)
	}
	return value, nil
}

func pinJSON(pin Pin) string {
	return fmt.Sprintf(`{"path":%s,"device":"%d","inode":"%d","birth":"%d","handle":"%s"}`,
		textJSON(pin.Path), pin.Device, pin.Inode, pin.Birth, pin.Handle)
}
