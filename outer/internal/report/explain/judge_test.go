//go:build linux

package explain

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
)

// newJudge makes a home folder, and a plan for a workspace in it.
func newJudge(t *testing.T) (j *Judge, home string) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(".aws/key .kube/config notes/a state/a data/a w/a w/sub/.env w/.git/config w/.git/hooks/a w/lib/.git/hooks/a") {
		if err := os.MkdirAll(filepath.Dir(home+"/"+name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(home+"/"+name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	rule := func(name string, access plan.Access, rank plan.Rank, origin plan.Origin) plan.Rule {
		return plan.Rule{Source: home + name, Dest: home + name, Access: access, Rank: rank, Origin: origin}
	}
	rules := []plan.Rule{
		{Source: "/", Dest: "/", Access: plan.Read, Origin: plan.Origin{Name: "profile"}},
		{Kind: plan.Proc, Dest: "/proc"},
		{Kind: plan.Tmpfs, Dest: home + "/.kube", Origin: plan.Origin{Name: "left out"}},
		{Source: home + "/data", Dest: "/data", Access: plan.Read, Rank: plan.Caller, Origin: plan.Origin{Name: "--mount data:/data"}},
		rule("/.aws", plan.Hide, plan.BuiltIn, plan.Origin{Name: "store", Exposes: "your keys"}),
		rule("/state", plan.Hide, plan.Essential, plan.Origin{Name: "state"}),
		rule("/w", plan.Write, plan.BuiltIn, plan.Origin{Name: "workspace"}),
		rule("/w/sub/.env", plan.Hide, plan.Caller, plan.Origin{Name: "--hide .env"}),
		rule("/w/.git", plan.Read, plan.BuiltIn, plan.Origin{Name: "git", Git: true}),
		rule("/w/lib/.git/hooks", plan.Read, plan.BuiltIn, plan.Origin{Name: "hooks"}),
	}
	return &Judge{Caller: caller.Caller{Env: []string{"HOME=" + home}}, Plan: plan.Build(rules)}, home
}

// describe is "rule | flags | hint", or empty for no denial.
func describe(d *report.Denial) string {
	if d == nil {
		return ""
	}
	return strings.TrimSpace(d.Rule + " | " + strings.Join(d.Allow, " ") + " | " + d.Hint)
}

func TestFileDenials(t *testing.T) {
	j, home := newJudge(t)
	j.Record(nil, nil)
	for name, c := range map[string]struct {
		op           control.Op
		target, want string
	}{
		"a readable file":           {control.OpRead, "~/notes/a", ""},
		"a store":                   {control.OpRead, "~/.aws/key", "store | --read ~/.aws/key | allowing it would expose your keys"},
		"absent from a store":       {control.OpRead, "~/.aws/absent", ""},
		"a store that is left out":  {control.OpRead, "~/.kube/config", "left out | --read ~/.kube/config | allowing it would expose your Kubernetes credentials"},
		"hidden by the caller":      {control.OpRead, "~/w/sub/.env", "--hide .env |  | take --hide .env out of the policy"},
		"essential":                 {control.OpRead, "~/state/a", "state |  | no flag grants this"},
		"not clean":                 {control.OpRead, "~/w/../.aws/key", ""},
		"in /proc":                  {control.OpWrite, "/proc/self/comm", ""},
		"a writable file":           {control.OpWrite, "~/w/a", ""},
		"a change needs the file":   {control.OpWrite, "~/notes/a", "profile | --write ~/notes/a |"},
		"a new file, its folder":    {control.OpWrite, "~/notes/b", "profile | --write ~/notes |"},
		"a removal, its folder":     {control.OpRemove, "~/notes/a", "profile | --write ~/notes |"},
		"creating what exists":      {control.OpCreate, "~/notes/a", ""},
		"removing what is absent":   {control.OpRemove, "~/notes/b", ""},
		"changing what is absent":   {control.OpModify, "~/notes/b", ""},
		"writing to a folder":       {control.OpWrite, "~/notes", ""},
		"in an absent folder":       {control.OpWrite, "~/absent/a", ""},
		"a read-only mount":         {control.OpWrite, "/data/b", "--mount data:/data |  | add :rw to that --mount"},
		"a new file in the home":    {control.OpWrite, "~/new", "profile |  | run touch ~/new on the host, then allow with --write ~/new"},
		"a new folder in the home":  {control.OpCreate, "~/new/", "profile |  | run mkdir ~/new on the host, then allow with --write ~/new"},
		"a lock in the home":        {control.OpCreate, "~/lock", "profile | --write ~ | that makes the whole home folder writable"},
		"git's data":                {control.OpCreate, "~/w/.git/index.lock", "git | --git commit |"},
		"git's config":              {control.OpCreate, "~/w/.git/config.lock", "git | --write ~/w/.git | " + gitRunsIt},
		"a hook":                    {control.OpWrite, "~/w/.git/hooks/a", "git | --write ~/w/.git | " + gitRunsIt},
		"a hook under --git commit": {control.OpWrite, "~/w/lib/.git/hooks/a", "hooks | --write ~/w/lib/.git/hooks/a | " + gitRunsIt},
		"a folder above a guard":    {control.OpRemove, "~/w/lib", "it holds ~/w/lib/.git/hooks (hooks) | --write ~/w/lib/.git/hooks |"},
		"one above a --hide":        {control.OpRemove, "~/w/sub", "it holds ~/w/sub/.env (--hide .env) |  | take --hide .env out of the policy"},
	} {
		got := describe(j.denialOf(control.Attempt{Op: c.op, Target: strings.Replace(c.target, "~", home, 1)}))
		if got = strings.ReplaceAll(got, home, "~"); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestNetworkDenials(t *testing.T) {
	const (
		useHostNetwork = "--net none | --net host | --allow-host HOST is narrower, and enough for any TCP client"
		inet, abstract = control.OpConnectInet, control.OpConnectAbstract
	)
	for name, c := range map[string]struct {
		judge        Judge
		op           control.Op
		target, want string
	}{
		"the host's server":     {Judge{}, inet, "127.0.0.1:80", "--net none | --host-port 80 |"},
		"the same, as 0.0.0.0":  {Judge{}, inet, "0.0.0.0:80", "--net none | --host-port 80 |"},
		"no server":             {Judge{}, inet, "127.0.0.1:81", ""},
		"no server for IPv6":    {Judge{}, inet, "[::1]:80", ""},
		"a port that is served": {Judge{ServedPorts: []uint16{80}}, inet, "127.0.0.1:80", ""},
		"other loopback":        {Judge{}, inet, "127.0.0.2:80", useHostNetwork},
		"a local resolver":      {Judge{}, inet, "127.0.0.1:53", useHostNetwork},
		"another host":          {Judge{}, inet, "192.0.2.1:443", useHostNetwork},
		"the host's network":    {Judge{HostNetwork: true}, inet, "192.0.2.1:443", ""},
		"past the proxy": {
			Judge{Proxied: true}, inet, "192.0.2.1:443",
			"--net none |  | the proxy does not carry this; it needs --net host in place of the other network flags",
		},
		"no address":         {Judge{}, inet, "junk", ""},
		"abstract":           {Judge{}, abstract, "@bus", "abstract sockets are private | --net host --unix-sockets any |"},
		"abstract, absent":   {Judge{}, abstract, "@bu", ""},
		"abstract, in reach": {Judge{HostNetwork: true, UnixSockets: control.SocketsAny}, abstract, "@bus", ""},
	} {
		c.judge.tcpListeners = func() []netip.AddrPort { return []netip.AddrPort{netip.MustParseAddrPort("0.0.0.0:80")} }
		c.judge.unixSockets = func() string { return "0: 1 @bus\n" }
		if got := describe(c.judge.denialOf(control.Attempt{Op: c.op, Target: c.target})); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestRecordPutsWritesFirstAndMergesByTarget(t *testing.T) {
	j, home := newJudge(t)
	var tally Tally
	j.Record([]control.Attempt{
		{Op: control.OpRead, Target: home + "/.aws/key", Count: 1},
		{Op: control.OpOverflow, Count: 7},
		{Op: control.OpUnixSocket, Count: 1},
		{Op: control.OpRemove, Target: home + "/notes/a", Count: 2},
		{Op: control.OpWrite, Target: home + "/notes/a", Count: 3},
		{Op: control.OpModify, Target: home + "/notes/a", Count: 4},
	}, &tally)
	var got []string
	for _, d := range tally.Denials {
		got = append(got, strings.ReplaceAll(fmt.Sprint(d.Kind, " ", d.Count, d.Allow), home, "~"))
	}
	want := []string{"write 9 [--write ~/notes/a --write ~/notes]", "connect 1 [--unix-sockets any]", "read 1 [--read ~/.aws/key]"}
	if !slices.Equal(got, want) || tally.Unjudged != 7 {
		t.Errorf("got %q, and %d unjudged", got, tally.Unjudged)
	}
}

func TestLines(t *testing.T) {
	// Each writes to n targets, and gives each the flag's value, with its number for a %d.
	writes := func(n int, target, rule, grant string) (denials []report.Denial) {
		for i := range n {
			number := strings.NewReplacer("%d", fmt.Sprint(i))
			denials = append(denials, report.Denial{Kind: report.Write, Target: number.Replace(target), Rule: rule, Allow: []string{"--write", number.Replace(grant)}})
		}
		return denials
	}
	for name, c := range map[string]struct {
		denials        []report.Denial
		omitted, lines int
		last           string
	}{
		"a hint alone":      {[]report.Denial{{Kind: report.Read, Target: "/a", Rule: "r", Hint: "h"}}, 0, 1, "denied read /a (r); h"},
		"three stay apart":  {writes(3, "/d/%d", "r", "/a b"), 0, 3, "denied write /d/2 (r); allow with --write '/a b'"},
		"four share a line": {writes(4, "/d/%d", "r", "/d"), 0, 1, "denied write /d/0 (r), and 3 more in that folder; allow with --write /d"},
		"flags that differ": {writes(4, "/d/%d", "r", "/d/%d"), 0, 1, "denied write /d/0 (r), and 3 more in that folder; allow the first with --write /d/0"},
		"two rules":         {append(writes(3, "/d/%d", "r", "/d"), writes(1, "/d/x", "s", "/d")...), 0, 4, "denied write /d/x (s); allow with --write /d"},
		"no paths":          {writes(4, "h:%d", "r", "/d"), 0, 4, "denied write h:3 (r); allow with --write /d"},
		"too many":          {writes(maxLines+2, "/%d/a", "r", "/d"), 5, maxLines + 1, "and 7 more denials; --report lists up to 1000"},
	} {
		if got := Lines(c.denials, c.omitted); len(got) != c.lines || got[len(got)-1] != c.last {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
