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
			entry, n := redactNuGetEntry(after)
			clean.WriteString(entry)
			text = after[n:]
			continue
		}
		if strings.HasPrefix(tag, "/") || strings.HasSuffix(tag, "/") {
			continue
		}
		if !isSecret(name, "") && (name != "value" || !inHeaders(clean.String())) {
			continue
		}
		if content := body[:textLen(body)]; !isHarmless(content) && strings.HasPrefix(body[len(content):], "</") {
			clean.WriteString(tag + ">")
			text = body[len(content):]
		}
	}
}

// redactNuGetEntry empties the value of <add key="ClearTextPassword" value="..." />,
// and returns what to put for the first n bytes of tag.
func redactNuGetEntry(tag string) (replacement string, n int) {
	var key, value string
	var valueAt int
	for {
		open := n + strings.IndexAny(tag[n:]+">", `"'>`)
		if open == len(tag) || tag[open] == '>' {
			break
		}
		text, _, _ := strings.Cut(tag[open+1:], tag[open:open+1])
		if name := strings.ToLower(strings.TrimRight(tag[n:open], "= \t\r\n")); strings.HasSuffix(name, "key") {
			key = text
		} else if strings.HasSuffix(name, "value") {
			value, valueAt = text, open+1
		}
		n = min(open+len(text)+2, len(tag))
	}
	// An API key has the address of its feed for a key, and no such address as its value.
	isAPIKey := strings.Contains(key, "://") && !strings.Contains(value, "://")
	variable := strings.Trim(value, "%")
	if !isAPIKey && !isSecret(key, value) || isHarmless(value) || value == "%"+variable+"%" && environ.IsReference("${"+variable+"}") {
		return tag[:n], n
	}
	return tag[:valueAt] + tag[valueAt+len(value):n], n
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
