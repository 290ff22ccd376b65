package policy

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// normalize undoes what editors and shells do to a text file. The result is
// meant as UTF-8, has no byte-order mark, and ends every line with LF.
func normalize(data []byte) []byte {
	if rest, found := bytes.CutPrefix(data, []byte("\xff\xfe")); found {
		data = fromUTF16(rest, binary.LittleEndian)
	} else if rest, found := bytes.CutPrefix(data, []byte("\xfe\xff")); found {
		data = fromUTF16(rest, binary.BigEndian)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	// An editor starts a new line at a lone CR; a // comment must end there too.
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	if !bytes.HasSuffix(data, []byte("\n")) {
		data = append(data, '\n') // ReplaceAll made a copy.
	}
	return data
}

// fromUTF16 stops at the first damage and marks it with a byte that is not
// UTF-8, for checkEncoding to find. U+FFFD there would name a different path.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	const damaged = 0xff
	var text []byte
	for len(data) >= 2 {
		r := rune(order.Uint16(data))
		data = data[2:]
		if utf16.IsSurrogate(r) {
			if len(data) < 2 {
				return append(text, damaged)
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data))); r == utf8.RuneError {
				return append(text, damaged)
			}
			data = data[2:]
		}
		text = utf8.AppendRune(text, r)
	}
	if len(data) > 0 {
		return append(text, damaged)
	}
	return text
}

func (d document) checkEncoding() error {
	for offset := 0; offset < len(d.text); {
		r, size := utf8.DecodeRune(d.text[offset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return d.refuse(offset, "the text is not valid UTF-8, or UTF-16 with a byte-order mark").
				WithHint(`save the file as UTF-8; write a name that is not UTF-8 as {"base64": "..."}`)
		}
		offset += size
	}
	return nil
}
