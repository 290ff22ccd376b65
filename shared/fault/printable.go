package fault

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable escapes whatever a terminal would act on instead of showing:
// control bytes, direction overrides and bytes that are not UTF-8.
func Printable(text string) string {
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}
