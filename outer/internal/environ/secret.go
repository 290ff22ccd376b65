package environ

import "strings"

// IsSecret reports whether a variable, or a setting in a file, looks like a
// secret. Names are judged by word, so that TOKENIZERS_PARALLELISM is not one.
func IsSecret(name, value string) bool {
	if strings.Contains(value, "PRIVATE KEY-----") {
		return true
	}
	previous := ""
	for word, rest := nextWord(name); word != ""; {
		next, after := nextWord(rest)
		if isSecretWord(word) || isSecretPair(previous, word) || next == "" && isSecretEnding(previous, word) {
			return true
		}
		previous, word, rest = word, next, after
	}
	return false
}

// IsGitSecret is IsSecret for git's settings, whose keys ignore case and may
// have a URL in the middle.
func IsGitSecret(key, value string) bool {
	name := strings.ToLower(key[strings.LastIndexByte(key, '.')+1:])
	return name == "extraheader" || name == "helper" && strings.Contains(value, "password=") || IsSecret(name, value)
}

func isSecretWord(word string) bool {
	switch word {
	case "SECRETS", "CREDENTIALS", "CREDS", "AUTHORIZATION", "SSHPASS", "SMTPPASS":
		return true
	}
	// Suffixes, because of names like PGPASSWORD.
	for _, suffix := range [...]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"} {
		if strings.HasSuffix(word, suffix) {
			return true
		}
	}
	return false
}

func isSecretPair(first, second string) bool {
	switch second {
	case "KEY", "KEYS":
		return first == "API" || first == "ACCESS" || first == "PRIVATE"
	case "CONFIG", "IDENT", "HEADER":
		return first == "AUTH"
	case "STRING":
		return first == "CONNECTION"
	case "SESSION":
		return first == "OP" || first == "BW" // An unlocked 1Password or Bitwarden vault.
	case "URL":
		return first == "WEBHOOK"
	}
	return false
}

// isSecretEnding knows the words that mean a secret only at the end of a name:
// DB_PASS but not PASS_THROUGH, STRIPE_KEY but not GIT_CONFIG_KEY_0.
func isSecretEnding(previous, last string) bool {
	switch last {
	case "AUTH", "CREDENTIAL", "JWT":
		return true
	case "PASS", "PWD", "PAT", "COOKIE":
		return previous != ""
	case "KEY":
		switch previous {
		case "", "PUBLIC", "CACHE", "SORT", "PARTITION", "IDEMPOTENCY":
			return false
		}
		return true
	}
	return false
}

// nextWord returns the first word of name in upper case, and what follows it.
// Words end at punctuation, around digits, and at the humps of camelCase.
func nextWord(name string) (word, rest string) {
	start := 0
	for start < len(name) && !isLetter(name[start]) && !isDigit(name[start]) {
		start++
	}
	end := min(start+1, len(name))
	for end < len(name) && sameWord(name[end-1], name[end]) {
		end++
	}
	return strings.ToUpper(name[start:end]), name[end:]
}

func sameWord(a, b byte) bool {
	return isDigit(a) && isDigit(b) || isUpper(a) && isLetter(b) || isLower(a) && isLower(b)
}

func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
