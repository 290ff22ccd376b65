package environ

import (
	"strings"
)

// StripURLs returns text with the credentials taken out of each URL in it.
// A bare user name stays, as in ssh://git@host, except over HTTP, where it is
// the usual place for a token. So does a reference to a variable.
//
// net/url is of no use here: the URLs lie inside lists and command lines, and
// people do not escape their passwords.
func StripURLs(text string) string {
	var clean strings.Builder
	for {
		before, after, found := strings.Cut(text, "://")
		clean.WriteString(before)
		if !found {
			return clean.String()
		}
		clean.WriteString("://")
		text = after
		if n := userinfoLen(after); (strings.Contains(after[:n], ":") || isHTTP(before)) && !refersToPassword(after[:n]) {
			text = after[n:]
		}
		url, _, _ := strings.Cut(text, "://")
		url = upToAny(url, " \t\r\n\"'<>")
		clean.WriteString(stripParameters(url, "?&;"))
		text = text[len(url):]
	}
}

// StripSetting is StripURLs for the value of a named setting. A proxy's
// address may lack its scheme, and Java's options hold settings of their own.
func StripSetting(name, value string) string {
	const suffix = "proxy"
	isProxy := strings.EqualFold(name[max(0, len(name)-len(suffix)):], suffix)
	if n := strings.LastIndexByte(value, '@') + 1; isProxy && !strings.Contains(value, "://") && !refersToPassword(value[:n]) {
		return value[n:]
	}
	if holdsJavaOptions(name) {
		value = stripProperties(value)
	}
	return StripURLs(value)
}

// refersToPassword reports whether "user:password@" or "token@" takes its secret from a variable.
func refersToPassword(userinfo string) bool {
	userinfo = strings.TrimSuffix(userinfo, "@")
	user, password, _ := strings.Cut(userinfo, ":")
	// GitHub takes the token as the user, with this for a password.
	return IsReference(userinfo) || IsReference(password) || IsReference(user) && (password == "" || password == "x-oauth-basic")
}

func isHTTP(scheme string) bool {
	scheme = strings.ToLower(scheme[max(0, len(scheme)-len("https")):])
	return strings.HasSuffix(scheme, "http") || scheme == "https"
}

// userinfoLen returns the length of "user:password@" at the start of what
// follows a scheme, or zero.
func userinfoLen(url string) int {
	url, _, _ = strings.Cut(url, "://")
	url = upToAny(url, " \t\r\n\"<>")
	authority := upToAny(url, "/?#")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		return at + 1
	}
	// What follows the colon is no port, so it is a password with a slash in it.
	_, port, _ := strings.Cut(upToAny(authority, ",|"), ":")
	if !strings.HasPrefix(authority, "[") && strings.Trim(port, "0123456789") != "" && !IsReference(port) {
		return strings.IndexByte(url, '@') + 1
	}
	return 0
}

func upToAny(s, stops string) string {
	if i := strings.IndexAny(s, stops); i >= 0 {
		return s[:i]
	}
	return s
}

// holdsJavaOptions reports whether a setting is such as MAVEN_OPTS or org.gradle.jvmargs.
// In others, such as CFLAGS, -DMAX_TOKEN=8 is no secret.
func holdsJavaOptions(name string) bool {
	return strings.HasSuffix(name, "_OPTS") || strings.HasSuffix(name, "_OPTIONS") || name == "MAVEN_ARGS" || strings.HasSuffix(name, ".jvmargs")
}

// stripProperties empties each secret property, such as -Dhttps.proxyPassword=....
func stripProperties(options string) string {
	var clean strings.Builder
	for options != "" {
		n := max(wordLen(options), 1)
		word := options[:n]
		options = options[n:]
		// A trust store holds only certificates, and may be unreadable without its password.
		name, value, _ := strings.Cut(strings.TrimLeft(word, `"'`), "=")
		if property, ok := strings.CutPrefix(name, "-D"); ok && value != "" && !IsReference(value) && IsSecret(property, value) && !strings.HasSuffix(name, ".trustStorePassword") {
			word = name + "="
		}
		clean.WriteString(word)
	}
	return clean.String()
}

// wordLen returns the length of text up to the first space that is not quoted.
func wordLen(text string) int {
	var quote rune
	for i, r := range text {
		switch {
		case quote == 0 && r <= ' ':
			return i
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case r == quote:
			quote = 0
		}
	}
	return len(text)
}
