package policy

import (
	"encoding/binary"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/airlock/airlock/shared/fault"
)

func contents(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func merged(t *testing.T, layers ...string) (p Policy) {
	t.Helper()
	for _, text := range layers {
		if err := p.Merge("p.json", []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestVersion1Policy(t *testing.T) {
	got := merged(t, contents(t, "testdata/v1-policy.json"))
	wantPolicy(t, got, Policy{
		Profile: ProfileStrict, Workspace: "~/My Projects/café", Chdir: "src",
		Write: []string{"build/", "~/.cache/tool"}, Read: []string{"vendor"},
		Hide:   []string{"**/.env", "**/*.{pem,key}", "caf\xe9"},
		Mounts: []Mount{{"data", "/data", false}, {"backup 12:30", "/backup", true}, {"~/models", "/models", false}},
		Tmp:    "/var/tmp/job", Git: GitCommit,
		Env: []string{"CI=1", "TERM", "URL=https://example.com/a?b=c"}, ClearEnv: true,
		Net: NetNone, AllowHosts: []string{"*.example.com", "example.org:443"}, DenyHosts: []string{"ads.example.com"},
		Publish: []PortMap{{3000, 3000}, {8080, 80}}, HostPorts: []uint16{5432, 6379},
		UnixSockets: SocketsBrokered, AllowSockets: []string{"/run/tool.sock"},
		Timeout: 90 * time.Second, IdleTimeout: 10 * time.Minute,
		KeepFDs: []int{3, 9}, NoProc: true, Explain: true, Bwrap: "/usr/bin/bwrap",
	})
	if err := got.Validate(); err != nil {
		t.Error(err)
	}
}

func TestVersion1PinnedPolicy(t *testing.T) {
	text := contents(t, "testdata/v1-pinned.json")
	got := merged(t, text)
	wantPolicy(t, got, Policy{Workspace: "/home/u/project", Write: []string{"/srv/caf\xe9"}, Pins: []Pin{
		{Path: "/home/u/project", Device: 65024, Inode: 1<<64 - 1, Birth: 1767225600123456789, Handle: "0100000012af3c00"},
		{Path: "/srv/caf\xe9", Device: 41, Inode: 1<<53 + 1},
	}})
	if written, err := got.Marshal(); err != nil || string(written) != text {
		t.Errorf("written again as %s, %v", written, err)
	}
}

func TestLayers(t *testing.T) {
	wantPolicy(t,
		merged(t, `{"hide": "a", "net": "host", "explain": true, "git": "commit", "publish": 80}`,
			`{"hide": ["b"], "net": "none", "explain": false, "read": [], "publish": [8e1, 80.0]}`, `{}`),
		Policy{Hide: []string{"a", "b"}, Net: NetNone, Git: GitCommit, Publish: []PortMap{{80, 80}}})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	brackets := strings.Repeat("[", 2*maxDepth)
	clean := "{\n// " + brackets + "\n\"hide\": [\"é 🔑\ufffd\", \"\\ud83d\\udd11\", \"\\\\ud800\", \"\\\"" + brackets + "\"]\n} /*" + brackets + "*/\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":        clean,
		"UTF-8 BOM":    "\ufeff" + clean,
		"CRLF":         crlf,
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":     inUTF16(crlf, binary.LittleEndian),
		"UTF-16BE":     inUTF16(clean, binary.BigEndian),
		"last comment": clean + "// the end",
	} {
		t.Run(name, func(t *testing.T) {
			wantPolicy(t, merged(t, text), Policy{Hide: []string{"é 🔑\ufffd", "🔑", `\ud800`, `"` + brackets}})
		})
	}
}

func TestMergeRefusesWithTheLine(t *testing.T) {
	for line, want := range map[string]string{
		`"hdie": []`:                          "unknown key \"hdie\"\ndid you mean \"hide\"?",
		`"Hide": []`:                          `did you mean "hide"?`,
		`"colour": 1`:                         "the keys are profile, workspace",
		`"writ\u0065": "b"`:                   `repeated key "write", first at p.json:2`,
		`"hide": null`:                        "hide must be a string, not null",
		`"hide": [["a"]]`:                     "not a list",
		`"hide": 7`:                           "not a number",
		`"net": ["host"]`:                     "not a list",
		`"net": "hots"`:                       "did you mean host?",
		`"env": {"A": "b"}`:                   "not an object",
		`"explain": "true"`:                   "must be true or false, not a string",
		`"timeout": true`:                     "a number or a string",
		`"host-port": 80.5`:                   "1 to 65535",
		`"$schema": 1`:                        "must be a string",
		`"report": "r"`:                       "command line only",
		`"dry-run": true`:                     "pass --dry-run",
		`"policy": "p"`:                       "pass --policy",
		`"no-config": true`:                   "pass --no-config",
		`"c": "ls"`:                           "pass -c",
		`"novel": 1, "version": 2`:            "version 2 is newer",
		`"version": 0`:                        "must be 1",
		`"hide": "a\u0000"`:                   "NUL",
		`"hide": "\ud800"`:                    "surrogate",
		`"hide": "\udd11\ud83d"`:              "surrogate",
		`"hide": "\ud83d\n"`:                  "surrogate",
		"\"hide\": \"caf\xe9\"":               "not valid UTF-8",
		`"hide": {"base64": "!"}`:             "base64",
		`"hide": "C:\Users"`:                  "backslash",
		`"hide": ["a" "b"]`:                   "expecting ','",
		`hide: []`:                            "double quotes",
		`"hide": ["a"] /*`:                    "the file ends",
		`"pins": [{"path": "/a"}]`:            `no "device"`,
		`"pins": [{"inode": 1}]`:              "in a string",
		`"pins": [{"indoe": "1"}]`:            `did you mean "inode"?`,
		`"pins": [null]`:                      "a pin must be an object",
		`"x": ` + strings.Repeat("[", 500000): "nested more than",
	} {
		t.Run(want, func(t *testing.T) {
			p := Policy{Write: []string{"kept"}}
			wantRefusal(t, p.Merge("p.json", []byte("{\r\n\"write\": \"a\",\r\n"+line+"}")), fault.PolicyInvalid, "p.json:3:", want)
			wantPolicy(t, p, Policy{Write: []string{"kept"}})
		})
	}
}

func TestMergeRefusesBrokenFiles(t *testing.T) {
	for text, want := range map[string]string{
		"":                         "empty",
		"\ufeff \r\n":              "empty",
		"// nothing":               "only comments",
		"null":                     "must be an object",
		"[]":                       "must be an object",
		"{}{}":                     "after top-level value",
		"{\x00}\x00":               "byte-order mark",
		"\xff\xfe{\x00}\x00\n":     "UTF-16",
		"\xff\xfe{\x00\x00\xd8":    "UTF-16",
		"\xfe\xff\xd8\x00\x00\x7b": "UTF-16",
	} {
		wantRefusal(t, new(Policy).Merge("p.json", []byte(text)), fault.PolicyInvalid, "p.json:1:", want)
	}
}

func TestSyntaxErrorsQuoteNoSecret(t *testing.T) {
	for _, text := range []string{`{"env": "A=hunter2\q"}`, `{"env": hunter2}`, `{"env": "A =hunter2"}`} {
		if err := new(Policy).Merge("p.json", []byte(text)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func FuzzMerge(f *testing.F) {
	f.Add(contents(f, "testdata/v1-policy.json"))
	f.Add(contents(f, "testdata/v1-pinned.json"))
	f.Add(inUTF16(`{"hide": "\ud83d\udd11🔑"}`, binary.LittleEndian))
	f.Fuzz(func(t *testing.T, text string) {
		var p Policy
		if err := p.Merge("p.json", []byte(text)); err != nil {
			if fault.From(err).Code != fault.LimitExceeded {
				wantRefusal(t, err, fault.PolicyInvalid, "p.json:")
			}
			wantPolicy(t, p, Policy{})
			return
		}
		if err := p.checkValues(); err != nil {
			t.Fatalf("accepted a bad value: %v", err)
		}
		if written, err := p.Marshal(); err == nil && !reflect.DeepEqual(merged(t, string(written)), p) {
			t.Fatalf("%s does not read back as %+v", written, p)
		}
	})
}
