//go:build linux

package network_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestRefusalNamesItsFlag(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl")
	w, s := rig.New(t), plainSite(t)
	target := s.at("127.0.0.1")
	script := "for how in '' -p '-x socks5h://'${HTTP_PROXY#*//}; do curl -si --noproxy '' $how " + s.URL + "; done"

	result, report := w.Report("run", "--allow-host", "a.example.com", "-c", script)
	result.Exits(97).Shows("HTTP/1.1 403", "airlock: hint: allow it with --allow-host "+target+"\n")
	if want := "airlock: denied connect " + target + " (not in --allow-host); allow with --allow-host " + target + "\n"; result.Stderr != want {
		t.Errorf("want stderr %q:\n%v", want, result)
	}
	d := onlyDenial(t, report)
	if d.Kind != "connect" || d.Target != target || d.Count != 3 || s.hits.Load() != 0 {
		t.Errorf("got %+v, and the server had %d requests", d, s.hits.Load())
	}
	if len(report.Observed) != 1 || report.Observed[0] != "connect" || report.Protections.Network != "proxy" {
		t.Errorf("observed %q under %+v", report.Observed, report.Protections)
	}

	w.Sh(script, d.Allow...).OK().Quiet()
	if s.hits.Load() != 3 {
		t.Errorf("with %q the server had %d requests", d.Allow, s.hits.Load())
	}
}

func TestOneLineForEachHost(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl")
	w := rig.New(t)
	result := withNames(w, "curl -s http://a.example.com http://A.Example.com.:81 http://b.example.com http://b.example.com", "--allow-host", "example.com")
	if result.OK().Says("connect a.example.com:80", "connect b.example.com:80"); strings.Count(result.Stderr, "\n") != 2 {
		t.Errorf("want two lines:\n%v", result)
	}
}

func TestRules(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl")
	for name, c := range map[string]struct{ flags, want string }{
		"name and address":     {"--allow-host a.example.com --allow-host 127.0.0.1:PORT", "hello"},
		"another spelling":     {"--allow-host A.EXAMPLE.com.:PORT --allow-host 127.0.0.1:PORT", "hello"},
		"subdomains":           {"--allow-host *.example.com --allow-host 127.0.0.1:PORT", "hello"},
		"the name alone":       {"--allow-host a.example.com", "127.0.0.1 is a loopback address"},
		"address without port": {"--allow-host a.example.com --allow-host 127.0.0.1", "127.0.0.1 is a loopback address"},
		"the address alone":    {"--allow-host 127.0.0.1:PORT", "not in --allow-host"},
		"another port":         {"--allow-host a.example.com:1 --allow-host 127.0.0.1:PORT", "not in --allow-host"},
		"not its own sub":      {"--allow-host *.a.example.com --allow-host 127.0.0.1:PORT", "not in --allow-host"},
		"deny wins":            {"--deny-host *.example.com --allow-host a.example.com --allow-host 127.0.0.1:PORT", "remove --deny-host *.example.com"},
		"address denied":       {"--allow-host a.example.com --allow-host 127.0.0.1:PORT --deny-host 127.0.0.1", "remove --deny-host 127.0.0.1"},
		"empty allow list":     {"--deny-host b.example.com", "not in --allow-host"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, s := rig.New(t), plainSite(t)
			withNames(w, "curl -sS http://"+s.at("a.example.com"), strings.Fields(strings.ReplaceAll(c.flags, "PORT", s.port))...).OK().Shows(c.want)
			if reached := s.hits.Load() > 0; reached != (c.want == "hello") {
				t.Errorf("the server had %d requests", s.hits.Load())
			}
		})
	}
}

func TestOnlyARuleOpensTheHostsLoopback(t *testing.T) {
	t.Parallel()
	w, s := rig.New(t), plainSite(t)
	empty := w.Write(w.Outside+"/policy.json", `{"allow-host": []}`)
	script := "probe tcp " + s.port + "; echo ${HTTP_PROXY:+proxy}"
	w.Sh(script, "--policy", empty).OK().Prints("ECONNREFUSED\n\n")
	w.Sh(script, "--allow-host", "127.0.0.1").OK().Prints("ECONNREFUSED\nproxy\n")
	w.Sh(script, "--allow-host", s.at("127.0.0.1")).OK().Prints("ok\nproxy\n")
	w.Sh(script, "--net", "host").OK().Prints("ok\n\n")
}

func TestBadNetworkFlags(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Sh("echo ran", "--allow-host", "https://a.example.com").Refused("--allow-host", "not a URL")
	w.Sh("echo ran", "--deny-host", "*").Refused("--deny-host")
	w.Sh("echo ran", "--net", "host", "--deny-host", "a.example.com").Refused("net host")
	// Each would hand the other's connections back, without end.
	port := sparePort()
	w.Sh("echo ran", "--publish", port, "--host-port", port).Refused(port)
}

func TestAllowWhileRunning(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl", "python3")
	w, s := rig.New(t), plainSite(t)
	w.Run("start", "net").OK()
	t.Cleanup(func() { w.Run("stop", "net").OK() })
	get := func(flags string) (rig.Result, *outer.Result) {
		return w.Report("exec", "net", "-c", "curl -fsS "+flags+" "+s.URL)
	}
	result, _ := get("--noproxy ''")
	result.Exits(7)

	w.Run("allow", "--allow-host", "a.example.com", "net").OK()
	result, report := get("--noproxy ''")
	result.Exits(22).Says("airlock: denied connect " + s.at("127.0.0.1"))
	w.Run(slices.Concat([]string{"allow"}, onlyDenial(t, report).Allow, []string{"net"})...).OK()
	result, _ = get("--noproxy ''")
	result.OK().Quiet().Prints("hello\n")

	w.Run("allow", "--deny-host", "127.0.0.1", "net").OK()
	result, _ = get("--noproxy ''")
	result.Exits(22).Says("--deny-host 127.0.0.1")

	// A refused request adds nothing, and holds no port.
	port := sparePort()
	w.Run("allow", "--host-port", s.port, "--publish", port+":8000", "--publish", s.port+":8001", "net").Refused(s.port)
	result, _ = get("")
	result.Exits(7).Says("--deny-host 127.0.0.1")
	w.Run("allow", "--host-port", s.port, "--publish", port+":8000", "net").OK()
	result, _ = get("")
	result.OK().Prints("hello\n")
	server := w.Start(w.Cmd("exec", "net", "--", "python3", "-c", shoutingServer, "127.0.0.1", "8000"))
	converse(t, "127.0.0.1:"+port)
	server.Wait().OK()
}
