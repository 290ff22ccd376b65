package credentials

// roots are the folders that a variable moves, with all the places in them.
var roots = [...]struct{ path, variable string }{
	{".config", "XDG_CONFIG_HOME"},
	{".local/share", "XDG_DATA_HOME"},
	{".local/state", "XDG_STATE_HOME"},
	{".cache", "XDG_CACHE_HOME"},
	{".cache/huggingface", "HF_HOME"},
	{".cargo", "CARGO_HOME"},
	{".claude", "CLAUDE_CONFIG_DIR"},
	{".codex", "CODEX_HOME"},
	{".config/pnpm", "PNPM_CONFIG_HOME"},
	{".docker", "DOCKER_CONFIG"},
	{".gradle", "GRADLE_USER_HOME"},
	{".pulumi", "PULUMI_HOME"},
}

// SSHKeys is what ~/.ssh exposes.
const SSHKeys = "your SSH keys"

// catalog is every place that Airlock knows. It names a single file only where
// the folder also holds programs or settings. A pattern's usual matches are
// listed too, since a layer can mask only a whole name before it exists.
var catalog = [...]Place{
	// Keys and logins.
	{Exposes: SSHKeys, paths: []string{".ssh"}, Public: []string{"config*", "*.conf", "conf.d", "known_hosts*", "*.pub", "authorized_keys*", "allowed_signers", "rc"}},
	{Exposes: "your GnuPG keys", paths: []string{".gnupg"}, movedBy: "GNUPGHOME", Public: []string{"*.conf", "pubring.*"}},
	{Exposes: "your signing keys", paths: []string{".minisign", ".local/share/mkcert/rootCA-key.pem"}},
	{Exposes: "your saved logins", paths: []string{".netrc", ".authinfo", ".smbcredentials"}, movedBy: "NETRC"},
	{Exposes: "your git passwords", paths: []string{".git-credentials", ".config/git/credentials"}, SaveSuffix: ".lock"},
	{Exposes: "your Subversion passwords", paths: []string{".subversion/auth"}},
	{Exposes: "your GitHub login", paths: []string{".config/gh"}, movedBy: "GH_CONFIG_DIR", Public: []string{"config.yml"}},
	{Exposes: "your GitHub login", paths: []string{".config/hub"}},
	{Exposes: "your GitLab login", paths: []string{".config/glab-cli"}, movedBy: "GLAB_CONFIG_DIR"},
	{Exposes: "your Gitea login", paths: []string{".config/tea"}},

	// Clouds.
	{Exposes: "your AWS credentials", paths: []string{".aws"}, movedBy: "AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_WEB_IDENTITY_TOKEN_FILE", Public: []string{"config"}},
	{Exposes: "your AWS credentials", paths: []string{".awsvault"}},
	{Exposes: "your Azure credentials", paths: []string{".azure"}, movedBy: "AZURE_CONFIG_DIR"},
	{Exposes: "your Azure credentials", paths: []string{".azd/auth", ".local/share/.IdentityService"}},
	{Exposes: "your Google Cloud credentials", paths: []string{".config/gcloud", ".boto", ".gsutil", ".config/configstore/firebase-tools.json"}, movedBy: "CLOUDSDK_CONFIG GOOGLE_APPLICATION_CREDENTIALS"},
	{Exposes: "your Oracle Cloud credentials", paths: []string{".oci"}},
	{Exposes: "your cloud credentials", paths: []string{
		".aliyun", ".bluemix/config.json", ".config/openstack", ".config/hcloud", ".config/scw", ".config/linode-cli", ".databrickscfg",
		".databricks/token-cache.json", ".modal.toml",
	}},
	{Exposes: "your DigitalOcean token", paths: []string{".config/doctl"}},
	{Exposes: "your Cloudflare credentials", paths: []string{".config/.wrangler/config", ".wrangler/config", ".cloudflared"}},
	{Exposes: "your hosting logins", paths: []string{
		".local/share/com.vercel.cli", ".config/netlify/config.json", ".fly/config.yml", ".railway/config.json", ".supabase/access-token",
	}},
	{Exposes: "your service tokens", paths: []string{".config/stripe", ".sentryclirc", ".circleci/cli.yml", ".config/ngrok"}},
	{Exposes: "your cloud storage credentials", paths: []string{".config/rclone", ".rclone.conf", ".s3cfg", ".passwd-s3fs", ".mc/config.json"}, movedBy: "RCLONE_CONFIG"},
	{Exposes: "your Kubernetes credentials", paths: []string{".kube"}, movedBy: "KUBECONFIG", Public: []string{"kuberc"}},
	{Exposes: "your cluster logins", paths: []string{".config/argocd", ".talos/config", ".tsh"}},
	{Exposes: "your container registry logins", paths: []string{".docker/config.json", ".config/containers/auth.json", ".config/helm/registry/config.json"}, movedBy: "REGISTRY_AUTH_FILE XDG_RUNTIME_DIR/containers/auth.json"},
	{Exposes: "your Terraform tokens", paths: []string{".terraform.d/credentials.tfrc.json", ".config/opentofu/credentials.tfrc.json"}},
	{Exposes: "your Pulumi tokens", paths: []string{".pulumi/credentials.json"}},
	{Exposes: "your Vault token", paths: []string{".vault-token"}, SaveSuffix: ".tmp"},

	// Databases.
	{Exposes: "your PostgreSQL passwords", paths: []string{".pgpass", ".postgresql/postgresql.key", ".pgadmin"}, movedBy: "PGPASSFILE"},
	{Exposes: "your MySQL passwords", paths: []string{".mylogin.cnf", ".mysql/workbench/workbench_user_data.dat"}},
	{Exposes: "your database passwords", paths: []string{
		".local/share/DBeaverData/workspace6", ".config/MongoDB Compass", ".config/atlascli", ".cassandra/credentials",
		".influxdbv2/configs", ".duckdb/stored_secrets", ".snowflake/connections.toml", ".config/snowflake/connections.toml",
	}},

	// Package registries.
	{Exposes: "your crate registry tokens", paths: []string{".cargo/credentials.toml", ".cargo/credentials"}},
	{Exposes: "your PyPI tokens", paths: []string{".pypirc"}},
	{Exposes: "your Python index logins", paths: []string{".local/share/uv/credentials", ".local/share/python_keyring"}, movedBy: "UV_CREDENTIALS_DIR"},
	{Exposes: "your conda tokens", paths: []string{".config/binstar", ".rattler/credentials.json"}},
	{Exposes: "your RubyGems key", paths: []string{".gem/credentials", ".local/share/gem/credentials"}},
	{Exposes: "your Maven passwords", paths: []string{
		".m2/settings-security.xml", ".sbt/.credentials", ".ivy2/.credentials", ".config/coursier/credentials.properties",
	}},
	{Exposes: "your package registry tokens", paths: []string{
		".config/dart/pub-credentials.json", ".config/dart/pub-tokens.json", ".hex/hex.config", ".ansible/galaxy_token", ".config/cachix",
	}},
	{Exposes: "your Hugging Face token", paths: []string{".cache/huggingface/token", ".cache/huggingface/stored_tokens"}, movedBy: "HF_TOKEN_PATH"},
	{Exposes: "your Kaggle key", paths: []string{".kaggle", ".config/kaggle"}},

	// Password managers.
	{Exposes: "your password store", paths: []string{".password-store", ".local/share/gopass"}, movedBy: "PASSWORD_STORE_DIR"},
	{Exposes: "your keyring", paths: []string{".local/share/keyrings", ".local/share/kwalletd"}},
	{Exposes: "your 1Password login", paths: []string{".config/op", ".config/1Password"}},
	{Exposes: "your Bitwarden vault", paths: []string{".config/Bitwarden CLI", ".config/Bitwarden"}},
	{Exposes: "your secrets manager's login", paths: []string{".doppler", ".infisical"}},
	{Exposes: "your age keys", paths: []string{".config/sops/age"}, movedBy: "SOPS_AGE_KEY_FILE"},

	// Browsers, mail and chat.
	{Exposes: "your browser's cookies and passwords", paths: []string{
		".mozilla", ".config/mozilla", ".librewolf", ".config/librewolf", ".waterfox", ".floorp", ".zen", ".config/zen",
		".mullvad-browser", ".local/share/torbrowser",
	}},
	{Exposes: "your browser's cookies and passwords", paths: []string{
		".config/google-chrome", ".config/google-chrome-beta", ".config/google-chrome-unstable", ".config/google-chrome-canary",
		".config/chromium", ".config/BraveSoftware", ".config/microsoft-edge", ".config/microsoft-edge-beta", ".config/microsoft-edge-dev",
	}},
	{Exposes: "your browser's cookies and passwords", paths: []string{
		".config/vivaldi", ".config/vivaldi-snapshot", ".config/opera", ".config/opera-beta", ".config/opera-developer",
		".config/yandex-browser", ".config/thorium", ".config/falkon", ".local/share/epiphany", ".local/share/qutebrowser",
	}},
	{Exposes: "your browser's cookies and passwords", paths: []string{"snap/firefox", "snap/chromium", "snap/brave", "snap/opera", "snap/vivaldi"}},
	{Exposes: "your Flatpak applications' logins", paths: []string{".var/app"}},
	{Exposes: "your mail and its passwords", paths: []string{
		".thunderbird", ".config/thunderbird", "snap/thunderbird", ".local/share/evolution", ".local/share/geary", ".local/share/akonadi",
		".claws-mail", ".config/Mailspring",
	}},
	{Exposes: "your mail passwords", paths: []string{
		".msmtprc", ".config/msmtp", ".mbsyncrc", ".config/isyncrc", ".offlineimaprc", ".fetchmailrc", ".muttrc", ".mutt", ".config/mutt",
		".config/neomutt", ".config/aerc/accounts.conf",
	}},
	{Exposes: "your chat logins", paths: []string{
		".config/Slack", "snap/slack", ".config/discord", ".config/Signal", ".config/Element", ".local/share/TelegramDesktop",
	}},

	// Coding agents. Their folders also hold programs, skills and worktrees, so most are not hidden whole.
	{Exposes: "your Claude login", paths: []string{".claude/.credentials.json"}},
	{Exposes: "your Claude account and MCP tokens", paths: []string{".claude.json"}, movedBy: "CLAUDE_CONFIG_DIR/.claude.json"},
	{Exposes: "your Codex login and MCP tokens", paths: []string{".codex/auth.json", ".codex/.credentials.json"}},
	{Exposes: "your Gemini login and MCP tokens", paths: []string{
		".gemini/oauth_creds.json", ".gemini/gemini-credentials.json", ".gemini/mcp-oauth-tokens.json", ".gemini/mcp-oauth-tokens-v2.json",
		".gemini/a2a-oauth-tokens.json", ".gemini/.env",
	}},
	{Exposes: "your Qwen login and MCP tokens", paths: []string{".qwen/oauth_creds.json", ".qwen/mcp-oauth-tokens.json", ".qwen/mcp-oauth-tokens-v2.json", ".qwen/.env"}},
	{Exposes: "your Copilot login", paths: []string{".config/github-copilot", ".copilot"}, movedBy: "COPILOT_HOME", Checkouts: []string{"*worktrees", "repos"}},
	{Exposes: "your opencode logins and MCP tokens", paths: []string{".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json"}},
	{Exposes: "your Cursor login", paths: []string{".config/cursor/auth.json"}},
	{Exposes: "your agents' logins", paths: []string{
		".local/share/amp", ".amp/oauth", ".config/goose/secrets.yaml", ".cline/data", ".continue/.env", ".aider/oauth-keys.env",
		".factory/auth.json", ".pi/agent/auth.json", ".local/share/kiro-cli/data.sqlite3", ".local/share/amazon-q/data.sqlite3",
		".config/io.datasette.llm/keys.json",
	}},
	{Exposes: "your MCP tokens", paths: []string{".mcp-auth", ".config/Claude"}},
	{Exposes: "your Claude account and MCP tokens", Kind: Volatile, paths: []string{".claude.json.backup", ".claude.json.backup*", ".claude.json.corrupted*", ".claude.json.tmp*", ".claude/backups"}, movedBy: "CLAUDE_CONFIG_DIR/.claude.json.backup*"},
	{Exposes: "your MCP tokens", Kind: Volatile, paths: []string{
		".cursor/mcp.json", ".codeium/windsurf/mcp_config.json", ".kiro/settings/mcp.json", ".config/Code/User/mcp.json",
	}},
	{Exposes: "your editors' logins and chats", Kind: Volatile, paths: []string{
		".config/Code/User/globalStorage/state.vscdb*", ".config/Cursor/User/globalStorage/state.vscdb*",
		".config/Windsurf/User/globalStorage/state.vscdb*",
		".config/Code/User/globalStorage/state.vscdb", ".config/Cursor/User/globalStorage/state.vscdb", ".config/Windsurf/User/globalStorage/state.vscdb",
	}},

	// Histories.
	{Exposes: "your shell and database histories", Kind: History, paths: []string{".*_history", ".bash_history", ".zsh_history", ".python_history", ".node_repl_history", ".psql_history", ".mysql_history", ".sqlite_history", ".rediscli_history", ".psql_history-*", ".history", ".histfile", ".zhistory", ".dbshell", ".mycli-history"}, movedBy: "HISTFILE ZDOTDIR/.zsh_history PSQL_HISTORY MYSQL_HISTFILE SQLITE_HISTORY REDISCLI_HISTFILE NODE_REPL_HISTORY PYTHON_HISTORY"},
	{Exposes: "your shell histories", Kind: History, paths: []string{
		".local/share/fish/fish_history", ".local/state/zsh/history", ".local/state/bash/history", ".config/zsh/.zsh_history",
		".config/nushell/history*", ".config/nushell/history.txt", ".local/share/powershell/PSReadLine", ".local/share/atuin", ".local/share/mcfly",
	}},
	{Exposes: "your database histories", Kind: History, paths: []string{
		".mongodb/mongosh", ".config/pgcli/history", ".config/litecli/history", ".cassandra/cqlsh_history", ".snowsql/history",
	}},
	{Exposes: "your editor histories", Kind: History, paths: []string{".viminfo", ".local/state/nvim/shada"}},
	{Exposes: "your Claude transcripts", Kind: History, paths: []string{
		".claude/projects", ".claude/history.jsonl", ".claude/file-history", ".claude/paste-cache", ".claude/session-env", ".claude/debug",
	}},
	{Exposes: "your Codex transcripts and saved variables", Kind: History, paths: []string{
		".codex/sessions", ".codex/archived_sessions", ".codex/history.jsonl", ".codex/shell_snapshots", ".codex/log", ".codex/*.sqlite", ".codex/*.sqlite-wal",
	}},
	{Exposes: "your agents' transcripts", Kind: History, paths: []string{
		".gemini/tmp", ".gemini/history", ".qwen/tmp", ".qwen/projects", ".local/share/opencode/storage", ".local/share/opencode/log",
		".local/share/opencode/opencode.db*", ".local/share/opencode/opencode.db", ".cursor/chats", ".cursor/projects", ".codeium/windsurf/cascade",
		".local/share/goose/sessions", ".continue/sessions", ".factory/sessions", ".pi/agent/sessions",
	}},

	// Settings that may hold tokens.
	{Exposes: "your git tokens", Redact: redactGit, paths: []string{".gitconfig", ".config/git/config"}, movedBy: "GIT_CONFIG_GLOBAL", SaveSuffix: ".lock"},
	{Exposes: "your saved logins", Redact: redactINI, paths: []string{".hgrc", ".config/hg/hgrc", ".wgetrc"}},
	{Exposes: "your npm tokens", Redact: redactINI, paths: []string{".npmrc"}, movedBy: "NPM_CONFIG_USERCONFIG npm_config_userconfig"},
	{Exposes: "your pnpm tokens", Redact: redactINI, paths: []string{".config/pnpm/auth.ini", ".config/pnpm/rc"}},
	{Exposes: "your pnpm tokens", Redact: redactYAML, paths: []string{".config/pnpm/config.yaml"}},
	{Exposes: "your Yarn tokens", Redact: redactYarn, paths: []string{".yarnrc"}},
	{Exposes: "your Yarn tokens", Redact: redactYAML, paths: []string{".yarnrc.yml"}},
	{Exposes: "your Bun tokens", Redact: redactTOML, paths: []string{".bunfig.toml", ".config/.bunfig.toml"}},
	{Exposes: "your Python index logins", Redact: redactPip, paths: []string{".config/pip/pip.conf", ".pip/pip.conf"}, movedBy: "PIP_CONFIG_FILE"},
	{Exposes: "your Python index logins", Redact: redactTOML, paths: []string{".config/uv/uv.toml", ".config/pdm/config.toml"}, movedBy: "UV_CONFIG_FILE"},
	{Exposes: "your Poetry logins", Redact: emptyTOML, paths: []string{".config/pypoetry/auth.toml"}},
	{Exposes: "your conda tokens", Redact: redactYAML, paths: []string{".condarc", ".config/conda/.condarc"}, movedBy: "CONDARC"},
	{Exposes: "your crate registry tokens", Redact: redactTOML, paths: []string{".cargo/config.toml", ".cargo/config"}},
	{Exposes: "your Go proxy logins", Redact: redactINI, paths: []string{".config/go/env"}, movedBy: "GOENV"},
	{Exposes: "your gem server logins", Redact: redactYAML, paths: []string{".bundle/config", ".gemrc"}, movedBy: "BUNDLE_USER_CONFIG"},
	{Exposes: "your Composer tokens", Redact: emptyJSON, paths: []string{".config/composer/auth.json", ".composer/auth.json"}, movedBy: "COMPOSER_HOME/auth.json"},
	{Exposes: "your Maven passwords", Redact: redactXML, paths: []string{".m2/settings.xml"}},
	{Exposes: "your Gradle passwords", Redact: redactProperties, paths: []string{".gradle/gradle.properties"}},
	{Exposes: "your NuGet passwords", Redact: redactXML, paths: []string{".nuget/NuGet/NuGet.Config", ".config/NuGet/NuGet.Config"}},
	{Exposes: "your Nix tokens", Redact: redactINI, paths: []string{".config/nix/nix.conf"}},
	{Exposes: "your Helm repository logins", Redact: redactYAML, paths: []string{".config/helm/repositories.yaml"}, movedBy: "HELM_REPOSITORY_CONFIG"},
	{Exposes: "your Terraform tokens", Redact: redactTOML, paths: []string{".terraformrc", ".tofurc", ".config/opentofu/tofurc"}, movedBy: "TF_CLI_CONFIG_FILE"},
	{Exposes: "your database passwords", Redact: redactINI, paths: []string{
		".my.cnf", ".myclirc", ".pg_service.conf", ".config/pgcli/config", ".odbc.ini", ".cassandra/cqlshrc", ".snowsql/config",
	}, movedBy: "PGSERVICEFILE"},
	{Exposes: "your database passwords", Redact: redactTOML, paths: []string{".snowflake/config.toml", ".config/snowflake/config.toml"}},
	{Exposes: "your database passwords", Redact: redactYAML, paths: []string{".dbt/profiles.yml"}},
	{Exposes: "your agents' API keys", Kind: Volatile, Redact: RedactJSON, paths: []string{
		".claude/settings.json", ".gemini/settings.json", ".qwen/settings.json", ".config/opencode/opencode.json",
		".config/opencode/opencode.jsonc", ".config/amp/settings.json", ".continue/config.json", ".local/share/crush/crush.json",
	}},
	{Exposes: "your agents' API keys", Kind: Volatile, Redact: redactTOML, paths: []string{".codex/config.toml"}},
	{Exposes: "your agents' API keys", Kind: Volatile, Redact: redactYAML, paths: []string{".aider.conf.yml", ".continue/config.yaml", ".config/goose/config.yaml"}},
}
