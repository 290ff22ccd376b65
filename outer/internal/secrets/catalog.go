package secrets

// place is a store's usual location.
type place struct {
	path    string // below the home folder; .config and .local/share follow XDG's variables too
	movedBy string // variables that name another location, each as NAME or NAME/FILE
	exposes string
	redact  func([]byte) []byte
}

// catalog is kept short: each line costs every run an lstat, and a mount if it
// exists. It names a single file only where the folder also holds programs or
// settings, because a file's mask is lost when the host replaces the file.
var catalog = [...]place{
	{".ssh", "", "your SSH keys", nil},
	{".gnupg", "GNUPGHOME", "your GnuPG keys", nil},
	{".netrc", "NETRC", "your saved logins", nil},
	{".git-credentials", "", "your git passwords", nil},
	{".config/git/credentials", "", "your git passwords", nil},
	{".config/gh", "GH_CONFIG_DIR", "your GitHub login", nil},
	{".config/glab-cli", "GLAB_CONFIG_DIR", "your GitLab login", nil},

	{".aws", "AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE", "your AWS credentials", nil},
	{".azure", "AZURE_CONFIG_DIR", "your Azure credentials", nil},
	{".config/gcloud", "CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS", "your Google Cloud credentials", nil},
	{".oci", "", "your Oracle Cloud credentials", nil},
	{".config/doctl", "", "your DigitalOcean token", nil},
	{".config/rclone", "RCLONE_CONFIG", "your cloud storage credentials", nil},
	{".kube", "KUBECONFIG", "your Kubernetes credentials", nil},
	{".docker/config.json", "DOCKER_CONFIG/config.json", "your container registry logins", nil},
	{".config/containers/auth.json", "REGISTRY_AUTH_FILE XDG_RUNTIME_DIR/containers/auth.json", "your container registry logins", nil},
	{".terraform.d/credentials.tfrc.json", "", "your Terraform tokens", nil},
	{".pulumi/credentials.json", "PULUMI_HOME/credentials.json", "your Pulumi tokens", nil},
	{".vault-token", "", "your Vault token", nil},
	{".pgpass", "PGPASSFILE", "your PostgreSQL passwords", nil},

	{".cargo/credentials.toml", "CARGO_HOME/credentials.toml", "your crate registry tokens", nil},
	{".cargo/credentials", "CARGO_HOME/credentials", "your crate registry tokens", nil},
	{".pypirc", "", "your PyPI tokens", nil},
	{".local/share/uv/credentials", "UV_CREDENTIALS_DIR", "your Python index logins", nil},
	{".gem/credentials", "", "your RubyGems key", nil},
	{".cache/huggingface/token", "HF_TOKEN_PATH HF_HOME/token XDG_CACHE_HOME/huggingface/token", "your Hugging Face token", nil},
	{".cache/huggingface/stored_tokens", "HF_HOME/stored_tokens XDG_CACHE_HOME/huggingface/stored_tokens", "your Hugging Face token", nil},

	{".password-store", "PASSWORD_STORE_DIR", "your password store", nil},
	{".local/share/keyrings", "", "your keyring", nil},
	{".local/share/kwalletd", "", "your keyring", nil},
	{".config/op", "", "your 1Password login", nil},
	{".config/Bitwarden CLI", "", "your Bitwarden vault", nil},
	{".config/sops/age", "SOPS_AGE_KEY_FILE", "your age keys", nil},

	{".mozilla", "", browser, nil},
	{".config/mozilla", "", browser, nil},
	{"snap/firefox", "", browser, nil},
	{"snap/chromium", "", browser, nil},
	{".var/app", "", "the logins of your Flatpak applications", nil},
	{".config/google-chrome", "", browser, nil},
	{".config/chromium", "", browser, nil},
	{".config/BraveSoftware", "", browser, nil},
	{".config/microsoft-edge", "", browser, nil},

	{".claude/.credentials.json", "CLAUDE_CONFIG_DIR/.credentials.json", "your Claude login", nil},
	{".claude.json", "CLAUDE_CONFIG_DIR/.claude.json", "your Claude account and MCP tokens", nil},
	{".codex/auth.json", "CODEX_HOME/auth.json", "your Codex login", nil},
	{".gemini/oauth_creds.json", "", "your Gemini login", nil},
	{".config/github-copilot", "", "your Copilot login", nil},
	{".local/share/opencode/auth.json", "", "your opencode logins", nil},

	{".gitconfig", "GIT_CONFIG_GLOBAL", "the tokens in your git settings", redactGit},
	{".config/git/config", "", "the tokens in your git settings", redactGit},
	{".npmrc", "NPM_CONFIG_USERCONFIG npm_config_userconfig", "your npm tokens", redactINI},
	{".yarnrc", "", "your Yarn tokens", redactYarn},
	{".yarnrc.yml", "", "your Yarn tokens", redactYAML},
	{".config/pip/pip.conf", "PIP_CONFIG_FILE", "your Python index logins", redactINI},
	{".pip/pip.conf", "", "your Python index logins", redactINI},
	{".config/uv/uv.toml", "UV_CONFIG_FILE", "your Python index logins", redactTOML},
	{".cargo/config.toml", "CARGO_HOME/config.toml", "your crate registry tokens", redactTOML},
	{".cargo/config", "CARGO_HOME/config", "your crate registry tokens", redactTOML},
	{".config/go/env", "GOENV", "your Go proxy logins", redactINI},
	{".m2/settings.xml", "", "your Maven passwords", redactXML},
	{".gradle/gradle.properties", "GRADLE_USER_HOME/gradle.properties", "your Gradle passwords", redactProperties},
}

const browser = "your browser's cookies and passwords"
