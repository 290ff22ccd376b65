package proxy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// The sandbox's own loopback, in the two spellings that clients understand.
const (
	noProxy     = "localhost,127.0.0.1,::1,0.0.0.0"
	javaNoProxy = "localhost|*.localhost|127.*|[::1]|0.0.0.0"
)

// Environ returns the NAME=VALUE entries that point clients in the sandbox at a
// proxy on 127.0.0.1:port. They replace those of the same name in base, the
// command's environment so far. ssh gets there by way of the program sshHelper.
func Environ(port uint16, sshHelper string, base environ.List) []string {
	var entries []string
	set := func(name, value string) {
		if entry := name + "=" + value; !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	for _, name := range []string{
		"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
		"npm_config_proxy", "npm_config_https_proxy", "npm_config_noproxy", // These outrank an .npmrc.
	} {
		set(name, proxySetting(name, port))
	}
	// Any other variable that names the host's proxy would win, and may hold its credentials.
	for _, entry := range base {
		name, _, _ := strings.Cut(entry, "=")
		if value := proxySetting(name, port); value != "" {
			set(name, value)
		}
	}
	set("NODE_USE_ENV_PROXY", "1")
	set("JAVA_TOOL_OPTIONS", javaOptions(base.Get("JAVA_TOOL_OPTIONS"), port))
	if own := base.Get("GIT_SSH_COMMAND"); own != "" {
		set("GIT_SSH_COMMAND", own+" "+sshOption(sshHelper, port))
	} else {
		set("GIT_SSH_COMMAND", gitSSHCommand(cmp.Or(base.Get("GIT_SSH"), "ssh"), sshOption(sshHelper, port)))
		set("GIT_SSH_VARIANT", cmp.Or(base.Get("GIT_SSH_VARIANT"), "ssh")) // git cannot tell from that command's name.
	}
	return entries
}

// proxySetting returns the value for a variable, or "" if it is not about proxies.
func proxySetting(name string, port uint16) string {
	switch strings.ReplaceAll(strings.ToLower(name), "-", "_") {
	// all_proxy is no SOCKS URL, because then Python's httpx would fail to start.
	case "all_proxy", "http_proxy", "https_proxy", "ftp_proxy", "grpc_proxy", "ws_proxy", "wss_proxy",
		"npm_config_proxy", "npm_config_http_proxy", "npm_config_https_proxy",
		"yarn_proxy", "yarn_http_proxy", "yarn_https_proxy",
		"global_agent_http_proxy", "global_agent_https_proxy", "pip_proxy", "cargo_http_proxy":
		return fmt.Sprintf("http://127.0.0.1:%d", port)
	case "no_proxy", "npm_config_noproxy", "npm_config_no_proxy", "global_agent_no_proxy":
		return noProxy
	default:
		return ""
	}
}

// javaOptions come after the caller's own, because the last -D wins.
func javaOptions(base string, port uint16) string {
	return strings.TrimSpace(fmt.Sprintf("%s -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d"+
		" -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%d -Dhttp.nonProxyHosts=%s", base, port, port, javaNoProxy))
}

// sshOption quotes three times: git runs it with a shell, ssh expands % in the
// option, and then runs that with another shell.
func sshOption(helper string, port uint16) string {
	helper = strings.ReplaceAll(shellquote.Join(helper), "%", "%%")
	option := fmt.Sprintf("ProxyCommand=%s --proxy-connect %d %%h %%p", helper, port)
	return shellquote.Join("-o", option)
}

// gitSSHCommand returns a command that adds option to core.sshCommand, or else
// to program. GIT_SSH_COMMAND outranks both, and the former differs by repository.
func gitSSHCommand(program, option string) string {
	const script = `program=$1; shift; eval "$(git config core.sshCommand 2>/dev/null || echo '"$program"')" '"$@"'`
	return shellquote.Join("sh", "-c", script, "ssh", program) + " " + option
}
