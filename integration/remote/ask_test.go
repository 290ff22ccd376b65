//go:build linux

package remote_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// asking is a sandbox whose refused hosts are put to the test.
type asking struct {
	*outer.Sandbox
	t *testing.T

	mu    sync.Mutex
	asked []string
}

func startAsking(t *testing.T, p outer.Policy, answer func(ctx context.Context, target string) bool) *asking {
	t.Helper()
	s, err := outer.Start(t.Context(), "", p)
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, s.Stop()) })
	a := &asking{Sandbox: s, t: t}
	rig.Must(t, s.OnRefusedHost(func(ctx context.Context, target string) bool {
		a.mu.Lock()
		a.asked = append(a.asked, target)
		a.mu.Unlock()
		return answer(ctx, target)
	}))
	return a
}

// expect runs a script, and checks its output and the questions since the last call.
func (a *asking) expect(script, want string, questions ...string) *outer.Result {
	a.t.Helper()
	var out strings.Builder
	cmd := a.Command(a.t.Context(), "sh", "-c", script)
	cmd.Stdout, cmd.Stderr = &out, &out
	result, err := cmd.Run()
	a.mu.Lock()
	defer a.mu.Unlock()
	if slices.Sort(a.asked); err != nil || out.String() != want || !slices.Equal(a.asked, questions) {
		a.t.Errorf("%s\nprinted %q (%v) and asked %q; want %q and %q", script, out.String(), err, a.asked, want, questions)
	}
	a.asked = nil
	return result
}

func yes(context.Context, string) bool { return true }

// resolveHere makes the test's DNS server this process's, and so that of the sandboxes that it starts.
// The test must not be parallel.
func resolveHere(t *testing.T) *host {
	h := &host{World: rig.New(t), names: map[string]netip.Addr{}}
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	rig.Must(t, err)
	go func() {
		query := make([]byte, 1500)
		for n, client, err := conn.ReadFrom(query); err == nil; n, client, err = conn.ReadFrom(query) {
			_, _ = conn.WriteTo(h.answer(query[:n]), client)
		}
	}()
	usual := net.DefaultResolver
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.DialUDP("udp", nil, conn.LocalAddr().(*net.UDPAddr))
	}}
	t.Cleanup(func() { net.DefaultResolver, _ = usual, conn.Close() })
	return h
}

func TestRefusedHostIsPutToTheCaller(t *testing.T) {
	rig.Need(t, "curl")
	h := resolveHere(t)
	p := h.Policy()
	a := startAsking(t, p, func(_ context.Context, target string) bool {
		name, _, _ := net.SplitHostPort(target)
		if strings.Contains(h.questions(), name) && strings.HasSuffix(target, ":80") {
			t.Errorf("%s was looked up before the answer", name)
		}
		return strings.HasPrefix(name, "yes-") && strings.HasSuffix(target, ":80")
	})
	a.expect(`echo "$HTTPS_PROXY" "$npm_config_offline"`, "http://127.0.0.1:61080 \n")
	for way, curl := range map[string]string{
		"plain": "curl", "tunnel": "curl -p", "socks": "curl -x socks5h://127.0.0.1:61080", "direct": noProxy + "curl",
	} {
		good, bad := "yes-"+way+".example.com", "no-"+way+".example.com"
		addr := rig.PublicAddress()
		h.name(bad, addr)
		h.web(h.name(good, addr)+":80", nil, http.HandlerFunc(hello))
		r := a.expect(curl+" -fsS http://"+strings.ToUpper(good), "hello\n", good+":80")
		if len(r.Denials) > 0 || len(r.Reached) != 1 || r.Protections.Network != "proxy" {
			t.Errorf("%s: denied %v, reached %v, under %+v", way, r.Denials, r.Reached, r.Protections)
		}
		a.expect(curl+" -fsS http://"+good, "hello\n")
		a.expect("! { "+curl+" -fs http://"+good+":81; }", "", good+":81")
		r = a.expect("! { "+curl+" -fs http://"+bad+"; }", "", bad+":80")
		if len(r.Denials) != 1 || !slices.Equal(r.Denials[0].Allow, []string{"--allow-host", bad + ":80"}) {
			t.Errorf("%s: denied %v", way, r.Denials)
		}
	}
	if asked := h.questions(); strings.Contains(asked, "no-") {
		t.Errorf("the host's server was asked about %q", asked)
	}
}

func TestApprovalIsNoMoreThanItsRule(t *testing.T) {
	h := resolveHere(t)
	public, private := h.serve(rig.PublicAddress().String()+":7", greet), rig.PrivateAddress()
	h.serve(h.name("private.example.com", private)+":7", greet)
	local := h.serve("127.0.0.1:0", greet)
	_, port, _ := net.SplitHostPort(local)
	h.name("local.example.com", netip.MustParseAddr("127.0.0.1"))
	p := h.Policy()
	p.DenyHosts = []string{"denied.example.com", "private.example.com:8", private.String() + ":9"}
	for _, p.Net = range []outer.NetMode{outer.NetNone, outer.NetPublic} {
		a := startAsking(t, p, yes)
		unlessPublic := func(target string) []string {
			if p.Net == outer.NetPublic {
				return nil
			}
			return []string{target}
		}
		a.expect("probe dial denied.example.com:7 | grep -c 'no such host'", "1\n")
		a.expect("probe dial private.example.com:8; probe dial "+private.String()+":9", "EACCES\nEACCES\n")
		a.expect("probe dial "+public, "hello\nok\n", unlessPublic(public)...)
		a.expect("probe dial private.example.com:7", "hello\nok\n", "private.example.com:7")
		name := "local.example.com:" + port
		r := a.expect("probe dial "+name+"; probe dial "+name, "EACCES\nEACCES\n", unlessPublic(name)...)
		if len(r.Denials) != 1 || !slices.Equal(r.Denials[0].Allow, []string{"--allow-host", local}) {
			t.Errorf("denied %v", r.Denials)
		}
		rig.Must(t, a.Allow(outer.Network{AllowHosts: []string{local}}))
		a.expect("probe dial "+name, "hello\nok\n")
	}
}

func TestClientsWaitForASlowApproval(t *testing.T) {
	slow(t, "curl", "node", "node24", "python3")
	h := newHost(t)
	addr := rig.PublicAddress().String()
	config := h.certify(addr)
	fetch := ` --no-warnings -e 'Promise.all([1, 2, 3].map(() => fetch(process.argv[1]).then(r => r.text()))).then(all => console.log(all[2].trim()))' https://`
	script, questions := "", []string{}
	for _, client := range []string{
		"curl -fsS https://", noProxy + "curl -fsS https://", noProxy + "node" + fetch, "node24" + fetch,
		noProxy + `python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode(), end="")' https://`,
	} {
		questions = append(questions, h.web(addr+":0", config.Clone(), http.HandlerFunc(hello)))
		script += "(" + client + questions[len(questions)-1] + ") & "
	}
	questions = append(questions, h.serve(addr+":0", greet))
	script += "probe dial " + questions[len(questions)-1] + " | grep -v ok; wait"
	p, roots := h.Policy(), h.Write("roots.pem", h.Read(h.Outside+"/roots.pem"))
	p.Env = []string{"SSL_CERT_FILE=" + roots, "CURL_CA_BUNDLE=" + roots, "NODE_EXTRA_CA_CERTS=" + roots}
	startAsking(t, p, func(context.Context, string) bool {
		time.Sleep(4 * time.Second) // longer than a connect waits for a server
		return true
	}).expect(script, strings.Repeat("hello\n", len(questions)), slices.Sorted(slices.Values(questions))...)
}

func TestQuestionEndsWithItsSandbox(t *testing.T) {
	h := newHost(t)
	asked, ended := make(chan struct{}), make(chan struct{})
	a := startAsking(t, h.Policy(), func(ctx context.Context, _ string) bool {
		close(asked)
		<-ctx.Done()
		close(ended)
		return true
	})
	target := h.serve(rig.PublicAddress().String()+":7", func(net.Conn) { t.Error("it was reached") })
	cmd := a.Command(t.Context(), "probe", "dial", target)
	rig.Must(t, cmd.Start())
	<-asked
	rig.Must(t, a.Stop())
	<-ended
	if r, err := cmd.Wait(); err == nil {
		t.Errorf("the command succeeded: %+v", r)
	}
	if err := a.OnRefusedHost(yes); !errors.Is(err, outer.ErrSandboxDead) {
		t.Errorf("after the end: got %v", err)
	}
}

func TestOnRefusedHostSaysWhyNot(t *testing.T) {
	h := newHost(t)
	p := h.Policy()
	asks := startAsking(t, p, yes)
	p.Net = outer.NetHost
	open, err := outer.Start(t.Context(), "", p)
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, open.Stop()) })
	attached, err := outer.Attach("elsewhere")
	rig.Must(t, err)
	for cause, err := range map[string]error{
		"already asks": asks.OnRefusedHost(yes), "needs a function": asks.OnRefusedHost(nil),
		"--net host": open.OnRefusedHost(yes), "the process that started": attached.OnRefusedHost(yes),
	} {
		if !errors.Is(err, outer.ErrPolicyInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
