package secrets

import (
	"strings"

	"github.com/airlock/airlock/outer/internal/environ"
)

// redactXML empties the secret elements of Maven's settings. <value> is among
// them, because that is where a server's HTTP header keeps its token.
func redactXML(file []byte) []byte {
	var clean strings.Builder
	for text := string(file); ; {
		before, after, found := strings.Cut(text, "<")
		clean.WriteString(before)
		if !found {
			return []byte(environ.StripURLs(clean.String()))
		}
		clean.WriteByte('<')
		text = after

		tag, body, _ := strings.Cut(after, ">")
		name := tag[:strings.IndexAny(tag+" ", " \t\r\n")]
		if strings.HasPrefix(tag, "/") || strings.HasSuffix(tag, "/") {
			continue
		}
		if !environ.IsSecret(name, "") && (name != "value" || !inHeaders(clean.String())) {
			continue
		}
		if content := body[:textLen(body)]; !isHarmless(content) && strings.HasPrefix(body[len(content):], "</") {
			clean.WriteString(tag + ">")
			text = body[len(content):]
		}
	}
}

func inHeaders(before string) bool {
	return strings.LastIndex(before, "<httpHeaders") > strings.LastIndex(before, "</httpHeaders")
}

// textLen measures the text, CDATA and comments with which body starts.
func textLen(body string) int {
	rest := body
	for {
		rest = rest[strings.IndexByte(rest+"<", '<'):]
		switch {
		case strings.HasPrefix(rest, "<![CDATA["):
			_, rest, _ = strings.Cut(rest, "]]>")
		case strings.HasPrefix(rest, "<!--"):
			_, rest, _ = strings.Cut(rest, "-->")
		default:
			return len(body) - len(rest)
		}
	}
}
