package policy

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/shared/fault"
)

// wantRefusal checks the code of err, and that its message and hint hold each part.
func wantRefusal(t *testing.T, err error, code fault.Code, parts ...string) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Fatalf("got %v, want %s with %q", err, code, parts)
	}
	refusal := fault.From(err)
	for _, part := range parts {
		if text := refusal.Message + "\n" + refusal.Hint; !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func wantPolicy(t *testing.T, got, want Policy) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestSet(t *testing.T) {
	for flags, want := range map[string]Policy{
		"profile=strict profile=read-only":       {Profile: ProfileReadOnly},
		"hide=a,b hide=~ hide=./~x":              {Hide: []string{"a,b", "~", "./~x"}},
		"explain=true explain=false":             {},
		"timeout=90 idle-timeout=0.25":           {Timeout: 90 * time.Second, IdleTimeout: 250 * time.Millisecond},
		"memory=2G tmp-size=1000 cpus=.5 pids=7": {Memory: 2 << 30, TmpSize: 1000, CPUs: 0.5, Pids: 7},
		"memory=64m memory=0 tmp-size=3K":        {Memory: Unlimited, TmpSize: 3 << 10},
		"timeout=1h timeout=0":                   {},
		"env=A=1 env=A=2 env=A=1 env=B-C=":       {Env: []string{"A=1", "A=2", "A=1", "B-C="}},
		"mount=a:/b:/c:rw mount=rw:/rw:ro":       {Mounts: []Mount{{"a:/b", "/c", true}, {"rw", "/rw", false}}},
		"mount=a:/device mount=a:/device":        {Mounts: []Mount{{"a", "/device", false}}},
		"publish=80 publish=1:2 publish=80":      {Publish: []PortMap{{80, 80}, {1, 2}}},
		"host-port=65535 host-port=65535":        {HostPorts: []uint16{65535}},
		"keep-fd=3 keep-fd=3":                    {KeepFDs: []int{3}},
	} {
		var got Policy
		for flag := range strings.FieldsSeq(flags) {
			name, value, _ := strings.Cut(flag, "=")
			if err := got.Set(name, value); err != nil {
				t.Errorf("%s: %v", flag, err)
			}
		}
		wantPolicy(t, got, want)
	}
}

func TestSetRefuses(t *testing.T) {
	for flag, want := range map[string]string{
		"profile=strcit":     "--profile \"strcit\": must be one of workspace, read-only, strict\ndid you mean strict?",
		"allowhost=a":        "did you mean --allow-host?",
		"inner=/x":           "unknown setting --inner",
		"workspace=":         "must not be empty",
		"hide=a\x00b":        "NUL",
		"hide=~bob/.ssh":     "~user",
		"mount=/a":           "SRC:DEST",
		"mount=:/a":          "SRC: must not be empty",
		"mount=~bob:/a":      "~user",
		"mount=a:b":          "absolute",
		"mount=a:/b:RW":      ":ro or :rw",
		"mount=a:/b:ro:rw":   ":ro or :rw",
		"mount=a:/x/..":      "must not be /",
		"mount=a://proc/sys": "/proc",
		"mount=a:/dev":       "/dev",
		"env==x":             "name",
		"env=AWS_*":          "name",
		"env=A B=secret":     `"A B=..."`,
		"env=A=secret\x00":   `"A=...": must not contain a NUL`,
		"publish=0":          "1 to 65535",
		"publish=1:2:3":      "HOSTPORT:PORT",
		"host-port=65536":    "1 to 65535",
		"keep-fd=2":          "above 2",
		"timeout=-1s":        "not negative",
		"timeout=":           "seconds",
		"timeout=1d":         "1h30m",
		"timeout=9999999999": "seconds",
		"explain=yes":        "true or false",
	} {
		t.Run(flag, func(t *testing.T) {
			var p Policy
			name, value, _ := strings.Cut(flag, "=")
			wantRefusal(t, p.Set(name, value), fault.PolicyInvalid, want)
			wantPolicy(t, p, Policy{})
		})
	}
}

func TestCopiesShareNoList(t *testing.T) {
	var original Policy
	for field := range reflect.TypeFor[Policy]().Fields() {
		if field.Type.Kind() == reflect.Slice {
			reflect.ValueOf(&original).Elem().FieldByIndex(field.Index).Set(reflect.MakeSlice(field.Type, 1, 4))
		}
	}
	derived := original
	if err := derived.Set("write", "a"); err != nil {
		t.Fatal(err)
	}
	for field, value := range reflect.ValueOf(derived).Fields() {
		if value.Kind() == reflect.Slice && value.Pointer() == reflect.ValueOf(original).FieldByIndex(field.Index).Pointer() {
			t.Errorf("%s is shared", field.Name)
		}
	}
}

func TestValidateRefuses(t *testing.T) {
	for want, p := range map[string]Policy{
		`profile "loose"`:       {Profile: "loose"},
		`git "push"`:            {Git: "push"},
		`net "all"`:             {Net: "all"},
		`unix-sockets "x"`:      {UnixSockets: "x"},
		`write ""`:              {Write: []string{""}},
		`chdir "a\x00"`:         {Chdir: "a\x00"},
		`tmp "~bob"`:            {Tmp: "~bob"},
		`env "=..."`:            {Env: []string{"=x"}},
		`timeout "-1s"`:         {Timeout: -time.Second},
		`keep-fd "-1"`:          {KeepFDs: []int{-1}},
		`publish "0:80"`:        {Publish: []PortMap{{0, 80}}},
		`host-port "0"`:         {HostPorts: []uint16{0}},
		`mount "a:/b:rw"`:       {Mounts: []Mount{{"a", "/b:rw", false}}},
		"destination /x":        {Mounts: []Mount{{"a", "/x", false}, {"b", "/x/", false}}},
		"port 1 is used twice":  {Publish: []PortMap{{1, 2}, {1, 3}}},
		"7 is listed twice":     {HostPorts: []uint16{7, 7}},
		"4 is listed twice":     {KeepFDs: []int{4, 4}},
		"both need port 2":      {Publish: []PortMap{{1, 2}}, HostPorts: []uint16{2}},
		"allow-host cannot":     {Net: NetHost, AllowHosts: []string{"a"}},
		"deny-host cannot":      {Net: NetHost, DenyHosts: []string{"a"}},
		"publish cannot":        {Net: NetHost, Publish: []PortMap{{1, 1}}},
		"host-port cannot":      {Net: NetHost, HostPorts: []uint16{1}},
		"allow-socket cannot":   {UnixSockets: SocketsNone, AllowSockets: []string{"s"}},
		"path must be absolute": {Pins: []Pin{{Path: "a"}}},
		"hexadecimal":           {Pins: []Pin{{Path: "/a", Handle: `"`}}},
	} {
		t.Run(want, func(t *testing.T) {
			wantRefusal(t, p.Validate(), fault.PolicyInvalid, want)
			_, err := p.Marshal()
			wantRefusal(t, err, fault.PolicyInvalid, want)
		})
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{
		"hdie": "hide", "HIDE": "hide", "allowHosts": "allow-host", "--clear_env": "clear-env", "mounts": "mount",
		"workspce": "workspace", "time-out": "timeout", "": "", "x": "", "colour": "", "sandbox": "",
	} {
		if got := Nearest(word, names(Settings())); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
