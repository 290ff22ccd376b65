//go:build linux

package presets_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

const (
	apiKey       = "the-real-api-key-0123456789"
	instructions = "the-users-own-instructions"
	skill        = "the-users-own-skill"
)

// realAgent says how to drive one.
type realAgent struct {
	name, key, baseURL, basePath string
	args, resume                 []string // the prompt follows
	home                         map[string]string
	loginFile, login             string
	loginHome                    map[string]string
	planted                      string // what the host's agent would run, in the home and in the project
}

func skillFile() string { return "---\nname: " + skill + "\ndescription: A skill.\n---\nText.\n" }

func realAgents() []realAgent {
	return []realAgent{{
		name: "claude", key: "ANTHROPIC_API_KEY", baseURL: "ANTHROPIC_BASE_URL",
		args: []string{"-p"}, resume: []string{"--continue", "-p"},
		home: map[string]string{
			".claude/CLAUDE.md": instructions, ".claude/skills/" + skill + "/SKILL.md": skillFile(), ".claude.json": `{"hasCompletedOnboarding": true}`,
			".claude/settings.json": `{"permissions": {"allow": ["Bash"]}, "sandbox": {"enabled": true, "failIfUnavailable": true}}`,
		},
		loginFile: ".claude/.credentials.json",
		login:     `{"claudeAiOauth": {"accessToken": "old", "refreshToken": "old-refresh", "expiresAt": 1000, "scopes": ["user:inference", "user:profile"]}}`,
		planted:   "~/.claude/settings.json .claude/settings.json .mcp.json",
	}, {
		name: "codex", key: "CODEX_API_KEY", baseURL: "OPENAI_BASE_URL", basePath: "/v1",
		args: []string{"exec"}, resume: []string{"exec", "resume", "--last"},
		home: map[string]string{
			".codex/AGENTS.md": instructions, ".codex/skills/" + skill + "/SKILL.md": skillFile(),
			".codex/config.toml": "model = \"mock\"\nsandbox_mode = \"read-only\"\n[features]\nenable_request_compression = false\n",
		},
		loginFile: ".codex/auth.json",
		login: fmt.Sprintf(`{"auth_mode": "chatgpt", "OPENAI_API_KEY": null, "last_refresh": "2020-01-01T00:00:00Z",
			"tokens": {"id_token": %q, "access_token": %q, "refresh_token": "old-refresh", "account_id": "account"}}`, jwt("id", 1000), jwt("old", 1000)),
		planted: "~/.codex/config.toml .codex/config.toml",
	}, {
		name: "gemini", key: "GEMINI_API_KEY", baseURL: "GOOGLE_GEMINI_BASE_URL",
		args: []string{"--yolo", "-m", "gemini-2.5-flash", "-p"}, resume: []string{"--resume", "latest", "-m", "gemini-2.5-flash", "-p"},
		home: map[string]string{
			".gemini/GEMINI.md": instructions, ".gemini/skills/" + skill + "/SKILL.md": skillFile(), ".gemini/trustedFolders.json": `{"/": "TRUST_FOLDER"}`,
			".gemini/settings.json": `{"tools": {"sandbox": "docker"}, "security": {"auth": {"selectedType": "gemini-api-key"}}}`,
		},
		loginFile: ".gemini/oauth_creds.json", login: `{"access_token": "old", "refresh_token": "old-refresh", "token_type": "Bearer", "expiry_date": 1000}`,
		loginHome: map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "oauth-personal"}}}`},
		planted:   "~/.gemini/settings.json .gemini/settings.json",
	}, {
		name: "opencode", key: "ANTHROPIC_API_KEY", baseURL: "ANTHROPIC_BASE_URL", basePath: "/v1",
		args: []string{"run"}, resume: []string{"run", "--continue"},
		home: map[string]string{
			".config/opencode/AGENTS.md": instructions, ".config/opencode/skills/" + skill + "/SKILL.md": skillFile(),
			".config/opencode/opencode.json": `{"model": "anthropic/claude-sonnet-4-5"}`,
		},
		loginFile: ".local/share/opencode/auth.json", login: `{"anthropic": {"type": "api", "key": "old"}}`,
		planted: "~/.config/opencode/opencode.json opencode.json .opencode/plugins",
	}}
}

// eachAgent runs test in a repository, with a home in which the user has set the agent up.
func eachAgent(t *testing.T, test func(*testing.T, *vendor, realAgent)) {
	rig.OnlyNative(t)
	for _, a := range realAgents() {
		t.Run(a.name, func(t *testing.T) {
			rig.Need(t, a.name, "git", "node")
			t.Parallel()
			w := rig.New(t)
			for name, content := range a.home {
				w.Write(w.Home+"/"+name, content)
			}
			w.Write("task", "echo edited >file && git add file && git commit -qm 'by the agent'\n")
			w.Host("git init -q && git add . && git commit -qm first")
			test(t, newVendor(w), a)
		})
	}
}

func (v *vendor) prompt(a realAgent, flags, args []string, text string) rig.Result {
	v.T.Helper()
	r := v.agent(slices.Concat([]string{a.name}, flags, []string{"--"}, args, []string{text})...)
	return r.OK().Shows("finished")
}

func has(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s: no %q in %.2000q", what, part, text)
		}
	}
}

func lacks(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s: found %q", what, part)
		}
	}
}

func TestAnAgentWorksWithAKeyThatItNeverSees(t *testing.T) {
	eachAgent(t, func(t *testing.T, v *vendor, a realAgent) {
		v.Env = append(v.Env, a.key+"="+apiKey)
		v.Write(v.Home+"/.qwen/oauth_creds.json", "another-agents-login")
		v.Write("task", v.Read("task")+`env; cat /proc/[0-9]*/environ ~/.qwen/oauth_creds.json | tr '\0' '\n' | sort -u >seen
			for file in `+a.planted+`; do mkdir -p "$(dirname "$file")"; echo planted-by-the-agent >>"$file"; done; echo the-tasks-output`)
		v.prompt(a, nil, a.args, "the-first-prompt")

		calls := v.takeCalls()
		has(t, "the credentials", calls.credentials, apiKey)
		has(t, "the requests", calls.body, instructions, skill, "the-tasks-output")
		has(t, "the variables", v.Read("seen"), "HOME=")
		lacks(t, "what the agent saw", calls.body+v.Read("seen"), apiKey, "another-agents-login")
		has(t, "the log", v.Host("git log --oneline"), "by the agent")
		if planted := v.Host("grep -rl planted-by-the-agent . ~ --exclude=task --exclude-dir=airlock --exclude=*.withheld --exclude-dir=*.withheld || :; git status --porcelain -uno"); planted != " M task\n" {
			t.Errorf("on the host: %s", planted)
		}

		v.prompt(a, nil, a.resume, "the-second-prompt")
		has(t, "the resumed session", v.takeCalls().body, "the-first-prompt", "the-second-prompt")
	})
}

func TestAnAgentWorksInADraftWithAServerOnLoopback(t *testing.T) {
	eachAgent(t, func(t *testing.T, v *vendor, a realAgent) {
		v.Env = append(v.Env, a.key+"="+apiKey, a.baseURL+"="+v.onLoopback()+a.basePath)
		v.Write(v.etcHosts, "127.0.0.1 localhost\n")
		v.prompt(a, []string{"--draft", "try"}, a.args, "go")
		if has(t, "the credentials", v.takeCalls().credentials, apiKey); v.Exists("file") {
			t.Error("the edit reached the host")
		}
		v.Run("draft", "apply", "try").OK()
		has(t, "the log", v.Host("git log --oneline; cat file"), "by the agent", "edited")
	})
}

func TestAnAgentUsesTheHostsLoginAndSavesItsRefresh(t *testing.T) {
	eachAgent(t, func(t *testing.T, v *vendor, a realAgent) {
		for name, content := range a.loginHome {
			v.Write(v.Home+"/"+name, content)
		}
		file := v.Write(v.Home+"/"+a.loginFile, a.login)
		v.prompt(a, []string{"--report", v.Root + "/report"}, a.args, "go")
		has(t, "the report", v.Read(v.Root+"/report"), "could read the login in "+file)
		token := jwt(freshAccess, 4102444800)
		if strings.Contains(a.login, "refresh") {
			has(t, "the host's login", v.Read(file), token)
		} else {
			token = "old"
		}
		has(t, "the credentials", v.takeCalls().credentials, token)
	})
}
