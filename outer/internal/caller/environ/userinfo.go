package environ

import "strings"

// StripURLs returns text with the credentials taken out of each URL in it.
// A bare user name stays, as in ssh://git@host, except over HTTP, where it is
// the usual place for a token. So does a reference to a variable.
//
// net/url is of no use here: the URLs lie inside lists and command lines, and
// people do not escape their passwords.
func StripURLs(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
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
