package environ

import (
	"slices"
	"strings"
)

// match says how an entry of the table is compared with a name.
type match int

const (
	wordEnd    match = iota // a word of the name ends in it
	wholeWord               // it is a word of the name
	wordPair                // it is two words in a row
	lastWord                // it is the last word
	lastOfMany              // it is the last of several words
	exceptPair              // it is the last two words, and then lastOfMany does not count
	hostSocket              // it is the whole name
)

// variables lists the names that commands do not inherit.
var variables = [...][]string{
	// Suffixes, because of names like PGPASSWORD.
	wordEnd:   {"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "AUTHKEY"},
	wholeWord: {"SECRETS", "PASSWORDS", "PASSCODE", "CREDENTIALS", "CREDS", "AUTHORIZATION", "SSHPASS", "SMTPPASS", "CONNECTIONSTRING", "CONNSTR"},
	wordPair: {
		"API_KEY", "API_KEYS", "ACCESS_KEY", "ACCESS_KEYS", "PRIVATE_KEY", "PRIVATE_KEYS", "API_TOKENS", "ACCESS_TOKENS", "AUTH_TOKENS",
		"AUTH_CONFIG", "AUTH_IDENT", "AUTH_HEADER", "AUTH_HEADERS", "CUSTOM_HEADERS", "HTTP_HEADERS",
		"OTLP_HEADERS", "TRACES_HEADERS", "METRICS_HEADERS", "LOGS_HEADERS", "PROFILES_HEADERS",
		"CONNECTION_STRING", "CONNECTION_STRINGS", "WEBHOOK_URL", "SEED_PHRASE", "KUBECONFIG_DATA", "OP_SESSION", "BW_SESSION",
	},
	// DB_PASS but not PASS_THROUGH, STRIPE_KEY but not GIT_CONFIG_KEY_0.
	lastWord:   {"AUTH", "CREDENTIAL", "JWT", "MNEMONIC"},
	lastOfMany: {"PASS", "PWD", "PW", "PAT", "COOKIE", "WEBHOOK", "KEY"},
	exceptPair: {"PUBLIC_KEY", "CACHE_KEY", "SORT_KEY", "PARTITION_KEY", "IDEMPOTENCY_KEY"},
	// Without these a tool takes its fallback at once, instead of failing to connect.
	hostSocket: {
		"SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "GNOME_KEYRING_CONTROL",
		"DOCKER_HOST", "CONTAINER_HOST", "CONTAINERD_ADDRESS", "BUILDKIT_HOST",
		"DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS", "AT_SPI_BUS_ADDRESS", "NOTIFY_SOCKET",
		"DISPLAY", "XAUTHORITY", "SESSION_MANAGER", "WAYLAND_DISPLAY", "WAYLAND_SOCKET",
		"SWAYSOCK", "I3SOCK", "HYPRLAND_INSTANCE_SIGNATURE", "PULSE_SERVER", "PIPEWIRE_REMOTE",
		"TMUX", "TMUX_PANE", "STY", "ZELLIJ", "KITTY_LISTEN_ON", "WEZTERM_UNIX_SOCKET", "ALACRITTY_SOCKET",
		"NVIM", "NVIM_LISTEN_ADDRESS", "VSCODE_IPC_HOOK", "VSCODE_IPC_HOOK_CLI", "VSCODE_GIT_IPC_HANDLE",
		"WSL_INTEROP",
	},
}

// IsSecret reports whether a variable, or a setting in a file, looks like a
// secret. Names are judged by word, so that TOKENIZERS_PARALLELISM is not one.
func IsSecret(name, value string) bool {
	return strings.Contains(value, "PRIVATE KEY-----") || isSecretName(name, true) || isBundlerLogin(name)
}

// IsGitSecret is IsSecret for git's settings, whose keys ignore case and may
// have a URL in the middle.
func IsGitSecret(key, value string) bool {
	name := strings.ToLower(key[strings.LastIndexByte(key, '.')+1:])
	return name == "extraheader" || name == "helper" && helperHoldsSecret(value) || IsSecret(name, value)
}

// isSecretName compares the words of name with the table. Those that count only at the end are optional.
func isSecretName(name string, byLastWord bool) bool {
	var previous, last string
	for word, rest := nextWord(name); word != ""; word, rest = nextWord(rest) {
		previous, last = last, word
		endsIn := func(suffix string) bool { return strings.HasSuffix(word, suffix) }
		if slices.ContainsFunc(variables[wordEnd], endsIn) || slices.Contains(variables[wholeWord], word) || slices.Contains(variables[wordPair], previous+"_"+word) {
			return true
		}
	}
	return byLastWord && (slices.Contains(variables[lastWord], last) ||
		previous != "" && slices.Contains(variables[lastOfMany], last) && !slices.Contains(variables[exceptPair], previous+"_"+last))
}

// isBundlerLogin knows the settings that Bundler names after a host, such as BUNDLE_GITHUB__COM.
func isBundlerLogin(name string) bool {
	first, _, dotted := strings.Cut(name, "__")
	return dotted && strings.HasPrefix(first, "BUNDLE_") && !slices.Contains([]string{"BUILD", "LOCAL", "MIRROR", "GEM"}, first[len("BUNDLE_"):])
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
