//go:build linux

package policy_test

import (
	"strings"
	"testing"
)

func TestLayers(t *testing.T) {
	w := world(t, "touch a b c d")
	user := w.Write(w.Home+"/.config/airlock/policy.json", `{"hide": ["a"], "env": ["A=user", "B=user", "C=user", "D=user"], "profile": "read-only"}`)
	file := w.Write(w.Outside+"/p.json", `{"hide": ["c"], "env": ["C=file", "D=file"]}`)
	w.Env = append(w.Env, "AIRLOCK_FLAGS=--hide 'b' --env B=variable --env C=variable --profile workspace")
	const script = "echo $A $B $C $D; for f in a b c d new; do probe write $f; done"

	result, report := w.Report("run", "--hide", "d", "--env", "D=flag", "--policy", file, "-c", script)
	result.OK().Prints("user variable file flag\nEACCES\nEACCES\nEACCES\nEACCES\nok\n")
	same(w, strings.Join(report.PolicySources, " "), user+" AIRLOCK_FLAGS "+file+" flags")

	result, report = w.Report("run", "--no-config", "--policy", file, "-c", script)
	result.OK().Prints("file file\nok\nok\nEACCES\nok\nok\n")
	same(w, strings.Join(report.PolicySources, " "), file+" flags")
}

func TestPolicyFilesAsPeopleSaveThem(t *testing.T) {
	w := world(t, "mkdir ~/'mes clés'; touch ~/'mes clés'/k")
	for _, text := range []string{
		`{"hide": ["~/mes clés"]}`,
		"\ufeff{\r\n// Keys.\r\n\"hide\": [\"~/mes clés/\",], /* Done. */\r\n}",
		`{"$schema": "x", "version": 1, "hide": "../home/mes cl\u00e9s"}`,
	} {
		expect(w, "read ~/mes\\ clés/k EACCES", "--policy", w.Write(w.Outside+"/p.json", text))
	}
}

func TestBrokenPolicyFilesAreRefused(t *testing.T) {
	w := world(t, "")
	for text, parts := range map[string][]string{
		"":                                 {"empty"},
		"{\n\"hdie\": []}":                 {"policy.json:2", `"hide"`},
		"{\"hide\": [],\n\n\"hide\": []}":  {"policy.json:3", "hide"},
		`{"hide": [`:                       {"policy.json:"},
		`{"hide": null, "git": "commit" }`: {"hide"},
	} {
		file := w.Write(w.Home+"/.config/airlock/policy.json", text)
		refusal(w, nil, "policy-invalid", parts...)
		refusal(w, []string{"--no-config", "--policy", file}, "policy-invalid", parts...)
	}
	w.Sh("echo ran", "--no-config").OK().Prints("ran\n")
}

func TestPlantedUserPolicyIsRefused(t *testing.T) {
	w := world(t, "mkdir ~/.config")
	const planted = "conf/airlock/policy.json"
	w.Env = append(w.Env, "XDG_CONFIG_HOME="+w.Path("conf"))
	for _, text := range []string{`{"write": ["../outside"]}`, `{"write": ["~"]}`, `{"workspace": "../outside"}`, `{"profile": "read-only"}`} {
		w.Write(planted, text)
		refusal(w, nil, "policy-invalid", "where a sandbox can write")
	}
	expect(w, "write a EROFS", "--no-config", "--policy", planted)
	w.Env = append(w.Env, "XDG_CONFIG_HOME=")
	w.Host("ln -s $PWD/conf/airlock ~/.config/airlock")
	refusal(w, nil, "policy-invalid", "where a sandbox can write")
}

func TestUserPolicyCannotBePlanted(t *testing.T) {
	w := world(t, "mkdir ~/.config")
	for _, grant := range []string{"--write ~", "--write ~/.config", "--no-config --workspace ~/.config"} {
		expect(w, "write ~/.config/airlock/policy.json EROFS\nwrite ~/.config/other ok", flags(grant)...)
	}
	w.Env = append(w.Env, "XDG_CONFIG_HOME="+w.Outside)
	expect(w, "write ~/.config/airlock/policy.json EROFS", "--write", "~/.config")
	same(w, w.Host("ls -A ~/.config"), "other\n")
}
