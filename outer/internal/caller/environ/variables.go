package environ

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
