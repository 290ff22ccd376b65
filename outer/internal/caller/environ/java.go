package environ

import "strings"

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
