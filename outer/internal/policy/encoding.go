package policy

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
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

// fromUTF16 marks damage with a byte that is not UTF-8, for checkEncoding to find.
// Decoders put U+FFFD there, x/text's too, and that would name a different path.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	runes := utf16.Decode(units)
	if len(data)%2 != 0 || !slices.Equal(utf16.Encode(runes), units) {
		whole, _, _ := strings.Cut(string(runes), "\ufffd")
		return []byte(whole + "\xff")
	}
	return []byte(string(runes))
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
