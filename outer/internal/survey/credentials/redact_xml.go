package credentials

import (
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// redactXML empties the secret elements of Maven's and NuGet's settings. <value> is among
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
		if name == "add" {
			clean.WriteString(redactNuGetEntry(tag))
			text = after[len(tag):]
			continue
		}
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

// redactNuGetEntry empties the value of <add key="ClearTextPassword" value="..." />.
// An API key has the address of its feed for a key, and no such address as its value.
func redactNuGetEntry(tag string) string {
	key, value := attribute(tag, "key"), attribute(tag, "value")
	isAPIKey := strings.Contains(key, "://") && !strings.Contains(value, "://")
	isReference := len(value) > 4 && value[1] == '%' && environ.IsReference("${"+strings.TrimSuffix(value[2:len(value)-1], "%")+"}") && value[len(value)-2] == '%'
	if !isAPIKey && !environ.IsSecret(key, value) || isHarmless(value) || isReference {
		return tag
	}
	at := strings.LastIndex(tag, value)
	return tag[:at] + `""` + tag[at+len(value):]
}

// attribute returns the value of one of a tag's attributes, in its quotes.
func attribute(tag, name string) string {
	_, rest, _ := strings.Cut(tag, name+"=")
	if rest == "" || rest[0] != '"' && rest[0] != '\'' {
		return ""
	}
	return rest[:strings.IndexByte(rest[1:], rest[0])+2]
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
