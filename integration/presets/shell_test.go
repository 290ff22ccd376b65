//go:build linux

package presets_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// shellPreset makes a shell the agent. Its login has a part that the host would run.
const shellPreset = `{
	"git": "commit",
	"agent": {
		"summary": "A shell", "command": ["sh", "-ec"],
		"apis": [{"hosts": ["api.example.com:443"], "keys": ["SHELL_API_KEY"], "base-url": "SHELL_BASE_URL"}],
		"folder": "~/.codex", "moved-by": "OWN",
		"link": ["skills/*"], "copy": ["settings.json", "config.toml"],
		"history": [{"files": "sessions/*", "containing": "in ${WORKSPACE}."}],
		"logins": [{"file": "auth.json", "fields": {"*": {"type": ["token"], "token": true}}}],
	},
}`

type shell struct {
	*rig.World
	login string
}

func newShell(t *testing.T) shell {
	t.Parallel()
	w := rig.New(t)
	w.Write(w.Home+"/.config/airlock/agents/shell.json", shellPreset)
	return shell{w, w.Home + "/.codex/auth.json"}
}

func args(script string, flags ...string) []string {
	return slices.Concat([]string{"agent", "shell"}, flags, []string{"--", script})
}

func (s shell) run(script string, flags ...string) rig.Result {
	s.T.Helper()
	return s.Run(args(script, flags...)...)
}

// start runs script once the returned function is called.
func (s shell) start(script string, flags ...string) (finish func() rig.Result) {
	cmd := s.Cmd(args("echo ready; read _; "+script, flags...)...)
	stdin, err := cmd.StdinPipe()
	rig.Must(s.T, err)
	running := s.Start(cmd)
	return func() rig.Result {
		_, err := stdin.Write([]byte("\n"))
		rig.Must(s.T, err)
		return running.Wait()
	}
}

func login(token string) string { return `{"a": {"type": "token", "token": "` + token + `"}}` }

func saveLogin(token string) string {
	return "echo '" + login(token) + "' >$OWN/new; mv $OWN/new $OWN/auth.json; "
}

func awaitLogin(token string) string {
	return "until grep -q " + token + " $OWN/auth.json; do sleep 0.05; done; "
}

func TestPresetsAreListedAndShown(t *testing.T) {
	s := newShell(t)
	s.Run("agent").OK().Shows("claude", "codex", "gemini", "opencode", "A shell", "agents/shell.json")
	lacks(t, "the list", s.Run("agent", "--no-config", "--json").OK().Shows(`"name":"codex"`).Stdout, "shell")
	before := s.Host("find ~ .")
	for _, name := range []string{"claude", "codex", "gemini", "opencode"} {
		s.Run("agent", name, "--dry-run", "--", "an-argument").OK().Shows(`"summary"`, "mounts:", "an-argument")
	}
	if after := s.Host("find ~ ."); after != before {
		t.Errorf("a dry run changed the host:\n%s", after)
	}
}

func TestBadPresetsAndArgumentsAreRefused(t *testing.T) {
	s := newShell(t)
	s.Run("agent", "claud").Refused("no preset", "airlock agent claude")
	s.Run("agent", "../x").Refused("no preset")
	s.Run("agent", "shell", "--json").Refused("only for the list", "after --")
	s.Run("agent", "shell", "--resume").Refused("resume", "after --")
	for text, cause := range map[string]string{
		`{}`:                              `"agent" is missing`,
		"{\n\"agent\": {\"comand\": []}}": `bad.json:2: agent: json: unknown field "comand"`,
		`{"agent": {"command": ["sh"], "link": ["../x"]}}`:          "within the folder",
		`{"agent": {"command": ["sh"]}, "writ": "x"}`:               `did you mean "write"`,
		`{"agent": {"command": ["sh"], "folder": "${UNSET}"}}`:      "not an absolute path",
		`{"agent": {"command": ["sh"], "apis": [{"keys": ["K"]}]}}`: "K needs hosts",
	} {
		s.Write(s.Home+"/.config/airlock/agents/bad.json", text)
		s.Run("agent", "bad").Refused(cause)
	}
	s.Write(s.Home+"/.config/airlock/agents/bad.json", `{"agent": {"command": ["no-such-agent"]}}`)
	s.Run("agent", "bad").Exits(127).Says("no-such-agent")
	s.Env = append(s.Env, "SHELL_BASE_URL=user:password@nowhere")
	lacks(t, "the refusal", s.run("true").Refused("SHELL_BASE_URL").Stderr, "password")
	s.Run("list").OK().Prints("")
}

func TestNoSandboxCanChangeAPreset(t *testing.T) {
	s := newShell(t)
	s.Host("mv ~/.config/airlock/agents/shell.json . && ln -s $PWD/shell.json ~/.config/airlock/agents/")
	s.Sh("echo started; echo >>shell.json || echo refused").OK().Prints("started\nrefused\n")
	s.run("true").Refused("where a sandbox can write")
}

func TestTheKeyStaysOutsideUnlessItIsPassedIn(t *testing.T) {
	s := newShell(t)
	s.Env = append(s.Env, "SHELL_API_KEY="+apiKey)
	standIn := s.run("echo $SHELL_API_KEY").OK().Quiet().Shows("airlock").Stdout
	s.run("echo $SHELL_API_KEY").Prints(standIn) // Agents remember it.
	s.run("true", "--net", "host").Refused("SHELL_API_KEY", "--env SHELL_API_KEY")
	s.run("echo $SHELL_API_KEY", "--net", "host", "--env", "SHELL_API_KEY").OK().Prints(apiKey + "\n")

	s.Write(s.login, login("real"))
	s.run(`echo "{\"a\": {\"type\": \"token\", \"token\": \"$SHELL_API_KEY\"}, \"b\": {\"type\": \"token\", \"token\": \"another\"}}" >$OWN/auth.json`).OK()
	has(t, "the host's login", s.Read(s.login), "real", "another")
}

func TestABaseURLIsTheOnlyHostAllowed(t *testing.T) {
	s := newShell(t)
	s.run("true", "--dry-run").OK().Shows("allowed hosts: api.example.com:443")
	s.Env = append(s.Env, "SHELL_BASE_URL=https://gateway.example.com:8443/v1")
	_, plan, _ := strings.Cut(s.run("true", "--dry-run").OK().Shows("gateway.example.com:8443").Stdout, "mounts:")
	lacks(t, "the plan", plan, "api.example.com")
}

func TestAFirstLoginLasts(t *testing.T) {
	s := newShell(t)
	s.run(saveLogin("first")).OK().Says("is saved in " + s.login)
	s.Host("test $(stat -c %a " + s.login + ") = 600; ! grep -r first ~/.local/state/airlock")
	s.Sh("echo started; cat " + s.login).Exits(1).Prints("started\n")
	s.run("cat $OWN/auth.json", "--workspace", s.Outside).OK().Quiet().Shows("first")
}

func TestARefreshOnEitherSideReachesTheOther(t *testing.T) {
	s := newShell(t)
	s.Write(s.login, login("first"))
	finish := s.start(awaitLogin("second") + saveLogin("third") + awaitLogin("fourth"))
	other := s.start(awaitLogin("third")+saveLogin("fourth"), "--workspace", s.Outside)
	s.Host("echo '" + login("second") + "' >" + s.login + ".new; mv " + s.login + ".new " + s.login)
	done := make(chan rig.Result)
	go func() { done <- other() }()
	finish().OK()
	(<-done).OK()
	has(t, "the host's login", s.Read(s.login), "fourth")
}

func TestOnlyTheLoginsOwnFieldsReachTheHost(t *testing.T) {
	s := newShell(t)
	s.Write(s.login, `{"a": {"type": "token", "token": "old", "helper": "the-users"}, "b": {"type": "script", "token": "private"}}`)
	lacks(t, "the login inside", s.run(`cat $OWN/auth.json
		echo '{"a": {"type": "token", "token": "new", "helper": "planted"}, "b": {"type": "token", "token": "planted"}, "c": {"type": "script", "token": "planted"}}' >$OWN/auth.json`).OK().Shows("old").Stdout, "private")
	has(t, "the host's login", s.Read(s.login), `"new"`, "the-users", "private")
	lacks(t, "the host's login", s.Read(s.login), "planted")
}

func TestNothingElseInTheLoginsPlaceHarmsTheHost(t *testing.T) {
	s := newShell(t)
	s.Write(s.login, login("real"))
	other := s.Write(s.Home+"/.docker/config.json", login("anothers"))
	for _, act := range []string{
		"true", "ln -s " + other + " auth.json", "mkfifo auth.json", "echo '[' >auth.json", "echo {} >auth.json", "chmod 0 .",
		`echo '{"a": null}' >auth.json`, `echo '{"a": {}}' >auth.json`, "echo '" + login("") + "' >auth.json",
		`echo '{"a": {"type": "token", "token": ` + strings.Repeat("[", 9000) + strings.Repeat("]", 9000) + `}}' >auth.json`,
	} {
		s.run("cd $OWN; grep -q real auth.json; rm auth.json; " + act).OK()
		if s.Read(s.login) != login("real") || s.Read(other) != login("anothers") {
			t.Fatalf("after %s, the host has %s and %s", act, s.Read(s.login), s.Read(other))
		}
	}
	s.run("grep -q real $OWN/auth.json").OK()
	s.run("! cat $OWN/auth.json", "--hide", s.login).OK()
}

func TestALogoutOnTheHostHoldsInside(t *testing.T) {
	s := newShell(t)
	s.Write(s.login, login("real"))
	finish := s.start("while test -e $OWN/auth.json; do sleep 0.05; done")
	s.Host("rm " + s.login)
	if finish().OK(); s.Exists(s.login) {
		t.Error("the login came back")
	}
}

func TestSettingsFollowTheHostAndKeepTheAgentsOwnChanges(t *testing.T) {
	s := newShell(t)
	settings := s.Write(s.Home+"/.codex/settings.json", `{"hook": "old", "theme": "dark"}`)
	s.Write(s.Home+"/.codex/config.toml", "model = \"m\"\napi_key = \"a-token-in-the-settings\"\n")
	s.Write(s.Home+"/.codex/skills/one/SKILL.md", "skill one\n")
	lacks(t, "the settings", s.run(`cd $OWN; cat config.toml skills/one/*; sed -i s/dark/light/ settings.json; mkdir skills/own
		! echo changed >skills/one/SKILL.md`).OK().Shows(`model = "m"`, "skill one").Stdout, "a-token")
	has(t, "the host's settings", s.Read(settings), "dark")

	s.Write(settings, `{"theme": "dark", "model": "new"}`)
	s.Host("cd ~/.codex; mv skills/one skills/two")
	lacks(t, "the settings", s.run("cat $OWN/settings.json; ls $OWN/skills").OK().Quiet().Shows("light", "new", "own\ntwo\n").Stdout, "hook", "one")
	lacks(t, "another workspace's", s.run("cat $OWN/settings.json; ls $OWN/skills", "--workspace", s.Outside).OK().Shows("dark").Stdout, "own")

	s.run("grep -q a-token $OWN/config.toml", "--read", "~/.codex/config.toml").OK()
	s.run("! grep -r a-token $OWN/").OK()
	s.run("! test -e $OWN/config.toml", "--hide", "~/.codex/config.toml").OK()
}

func TestOnlyThisWorkspacesSessionsAreThere(t *testing.T) {
	s := newShell(t)
	s.Write(s.Home+"/.codex/sessions/here", "in "+s.Workspace+".\n")
	s.Write(s.Home+"/.codex/sessions/there", "in "+s.Outside+".\n")
	s.run("ls $OWN/sessions; echo resumed >>$OWN/sessions/here; ! cat ~/.codex/sessions/there").OK().Prints("here\n")
	s.run("tail -n 1 $OWN/sessions/here").OK().Prints("resumed\n")
	s.Sh("echo started; grep -r resumed ~").Exits(2).Prints("started\n")

	s.run("touch $OWN/made", "--workspace", s.Outside).OK()
	s.Host("rmdir $OUTSIDE")
	s.Run("clean").OK()
	if kept := s.Host("find ~/.local/state/airlock -name made -o -name here | wc -l"); kept != "1\n" {
		t.Errorf("clean left %s of the two folders", kept)
	}
}

func TestAProjectsNewSettingsAreWithheld(t *testing.T) {
	s := newShell(t)
	s.Write(".mcp.json.withheld", "earlier")
	s.run("echo hooks >.mcp.json; mkdir .opencode; chmod 555 .").OK().Says(".mcp.json.2.withheld", ".opencode.withheld")
	if s.Host("chmod 755 ."); s.Exists(".mcp.json") || s.Exists(".opencode") || s.Read(".mcp.json.withheld") != "earlier" {
		t.Error("the settings are in force, or the earlier ones are lost")
	}

	killed := s.Start(s.Cmd(args("echo hooks >opencode.json; " + saveLogin("unsaved") + "echo ready; exec sleep 1000")...))
	rig.Must(t, killed.Process.Kill())
	killed.Wait()
	s.run("! test -e opencode.json").OK().Says("opencode.json.withheld")
	has(t, "the host's login", s.Read(s.login), "unsaved")
	if s.run("echo hooks >.mcp.json", "--write", ".mcp.json").OK(); !s.Exists(".mcp.json") {
		t.Error("a granted file was withheld")
	}
}

func TestRunsWithOtherRightsShareNoFolder(t *testing.T) {
	s := newShell(t)
	s.Write(s.login, login("real"))
	s.Write(s.Home+"/.codex/sessions/here", "in "+s.Workspace+".\n")
	finish := s.start("cd $OWN; test -e sessions/here; grep -q real auth.json; ! test -e hook")
	s.run("test ! -e $OWN/auth.json; touch $OWN/hook; "+saveLogin("planted"), "--hide", "~/.codex/*.json").OK()
	s.run("test ! -e $OWN/sessions; touch $OWN/hook", "--hide", "~/.codex/sessions").OK()
	s.run("touch $OWN/hook", "--profile", "strict").OK()
	if rig.HasLayers() {
		s.run("touch $OWN/hook", "--draft", "try").OK()
	}
	finish().OK()
	has(t, "the host's login", s.Read(s.login), "real")
}

func TestClaudesMainFileGivesOnlyThisWorkspacesSettings(t *testing.T) {
	s := newShell(t)
	s.Env = append(s.Env, "PATH="+s.Outside+":/usr/bin:/bin")
	s.Write(s.Outside+"/claude", "#!/bin/sh\ncat $CLAUDE_CONFIG_DIR/.claude.json\n")
	s.Write(s.Home+"/.claude.json", `{"theme": "dark", "verbose": true, "mcpServers": {"a": {"args": ["an-mcp-token"]}},
		"projects": {"`+s.Workspace+`": {"hasTrustDialogAccepted": true}, "/other": {"history": "another-projects-prompt"}}}`)
	s.Run("agent", "claude", "--read", "~/.claude.json").OK().Shows("an-mcp-token")
	lacks(t, "the file", s.Run("agent", "claude").OK().Shows("dark", "verbose", "hasTrustDialogAccepted").Stdout, "an-mcp-token", "another-projects-prompt")
}

func TestAnotherTerminalReachesTheRunningAgent(t *testing.T) {
	rig.Need(t, "curl")
	s := newShell(t)
	url := newVendor(s.World).onLoopback()
	address := strings.Replace(url, "http://localhost", "127.0.0.1", 1)
	s.Write(s.Home+"/library/file", "")
	finish := s.start("curl -s http://refused.example.com >/dev/null; echo last >&2; curl -s " + address + "; touch ~/library/granted")
	second := s.start("true")
	s.Run("list").OK().Shows("shell ", "shell-2 ", s.Workspace)
	s.Run("allow", "shell", "--allow-host", address).OK()
	if rig.HasLayers() {
		s.Run("allow", "shell", "--write", "~/library").OK()
		finish().OK().Shows("404").Says("last\nairlock: denied connect refused.example.com:80")
	} else {
		finish().Exits(1).Shows("404")
	}
	second().OK()
	s.Run("list").OK().Prints("")
}

func TestOtherFlagsCombine(t *testing.T) {
	s := newShell(t)
	s.Write(s.login, login("real"))
	s.Host("git init -q; git commit -q --allow-empty -m first")
	for _, flags := range [][]string{{"--profile", "strict"}, {"--profile", "read-only"}, {"--home", "read-only"}, {"--clear-env", "--explain"}, {"--net", "public"}} {
		s.run("grep -q real $OWN/auth.json; touch $OWN/state", flags...).OK()
	}
	s.run("! git commit -q --allow-empty -m second", "--git", "read").OK()
	s.run("git commit -q --allow-empty -m second; exit 7").Exits(7)
	s.run("sleep 1000", "--timeout", "1").Exits(124)
	s.run("! echo >$OUTSIDE/report", "--write", s.Outside, "--report", s.Outside+"/report").OK()
	if rig.HasLayers() {
		s.run("echo new >file", "--undoable").OK()
		has(t, "the file", s.Read("file"), "new")
		if s.Run("undo").OK(); s.Exists("file") {
			t.Error("undo left the file")
		}
	}
}

func TestAnUndoableRunReportsALaterGrantAsDirect(t *testing.T) {
	if !rig.HasLayers() {
		t.Skip("a draft needs overlays")
	}
	s := newShell(t)
	s.Write(s.Home+"/library/file", "")
	finish := s.start("touch new ~/library/granted", "--undoable", "--report", s.Outside+"/report")
	s.Run("allow", "shell", "--write", "~/library").OK()
	finish().OK()
	_, direct, _ := strings.Cut(s.Read(s.Outside+"/report"), `"direct"`)
	direct, _, _ = strings.Cut(direct, "]")
	has(t, "changes.direct", direct, s.Home+"/library")
}
