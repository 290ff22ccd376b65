package names

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/control"
)

// testServer allows the subdomains of a.test, of which all but absent.a.test exist.
type testServer struct {
	Server
	lookups, refused []string
}

func newTestServer(t testing.TB, search ...string) *testServer {
	rules, err := hostrule.ParseSet([]string{"*.a.test"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s := new(testServer)
	s.Server = Server{Table: new(Table), Check: rules.CheckName, Hostname: "Box", Exists: func(name hostrule.Host) (bool, error) {
		s.lookups = append(s.lookups, name.String())
		return name.String() != "absent.a.test", nil
	}}
	s.Refusals.Search = search
	s.Refusals.Report = func(name hostrule.Host, _ *hostrule.Refusal) { s.refused = append(s.refused, name.String()) }
	return s
}

func query(name string, kind dnsmessage.Type) []byte {
	packed, _ := (&dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET}}}).Pack()
	return packed
}

func (s *testServer) ask(t *testing.T, name string, kind dnsmessage.Type) string {
	t.Helper()
	var response dnsmessage.Message
	if err := response.Unpack(s.Answer(query(name, kind))); err != nil {
		t.Fatal(err)
	}
	if len(response.Answers) == 0 {
		return response.RCode.String()
	}
	switch record := response.Answers[0].Body.(type) {
	case *dnsmessage.AResource:
		return netip.AddrFrom4(record.A).String()
	case *dnsmessage.AAAAResource:
		return netip.AddrFrom16(record.AAAA).String()
	default:
		return record.(*dnsmessage.PTRResource).PTR.String()
	}
}

func TestAnswers(t *testing.T) {
	const none, empty = "RCodeNameError", "RCodeSuccess"
	s := newTestServer(t)
	for _, c := range []struct {
		name string
		kind dnsmessage.Type
		want string
	}{
		{"x.a.test", dnsmessage.TypeA, "198.18.0.2"}, {"y.a.test", dnsmessage.TypeA, "198.18.0.3"}, {"X.A.test", dnsmessage.TypeA, "198.18.0.2"},
		{"x.a.test", dnsmessage.TypeAAAA, empty}, {"z.a.test", dnsmessage.TypeTXT, empty}, {"absent.a.test", dnsmessage.TypeA, none},
		{"b.test", dnsmessage.TypeA, none}, {"b.test", dnsmessage.TypeAAAA, none}, {"\x1b.a.test", dnsmessage.TypeA, none},
		{"3.0.18.198.in-addr.arpa", dnsmessage.TypePTR, "y.a.test."}, {"1.2.0.192.in-addr.arpa", dnsmessage.TypePTR, none},
		{"box", dnsmessage.TypeA, "127.0.0.1"}, {"app.localhost", dnsmessage.TypeAAAA, "::1"},
	} {
		if got := s.ask(t, c.name, c.kind); got != c.want {
			t.Errorf("%q %v: got %s; want %s", c.name, c.kind, got, c.want)
		}
	}
	if got := fmt.Sprint(s.lookups, s.refused); got != "[x.a.test y.a.test absent.a.test] [b.test]" {
		t.Errorf("looked up and refused: %s", got)
	}
}

func TestOnlyTheNameThatWasMeantIsReported(t *testing.T) {
	for asked, want := range map[string]string{
		"b.com b.com.s.test b.com.a.test": "b.com",
		"b.com.s.test b.com":              "b.com",
		"x.a.test.s.test x.a.test":        "",
		"db.s.test db.a.test":             "",
		"db.s.test db.s.test.s.test":      "db.s.test",
		"db.s.test.s.test db.s.test":      "db.s.test",
	} {
		s := newTestServer(t, "s.test", "A.test.")
		for name := range strings.FieldsSeq(asked) {
			s.ask(t, name, dnsmessage.TypeA)
		}
		if s.Refusals.Flush(); strings.Join(s.refused, " ") != want {
			t.Errorf("after %s: got %q; want %q", asked, s.refused, want)
		}
	}
}

func TestEachQueryRenewsTheDeadline(t *testing.T) {
	one, renewals := query("x.a.test", dnsmessage.TypeA), 0
	newTestServer(t).ServeStream(bytes.NewReader(bytes.Repeat(append([]byte{0, byte(len(one))}, one...), 2)), new(bytes.Buffer), func() { renewals++ })
	if renewals != 3 {
		t.Errorf("two queries and the end had %d deadlines", renewals)
	}
}

func TestFullTableKeepsItsNames(t *testing.T) {
	var table Table
	host := func(i int) hostrule.Host {
		name, _ := hostrule.ParseHost(fmt.Sprint("n", i))
		return name
	}
	for i := range MaxNames + 1 {
		addr, ok := table.add(host(i))
		if ok != (i < MaxNames) || ok && !netip.PrefixFrom(control.OwnAddresses()[0], control.MadeUpBits).Contains(addr) {
			t.Fatalf("name %d got %v, %t", i, addr, ok)
		}
	}
	if addr, _ := table.add(host(0)); addr.String() != "198.18.0.2" {
		t.Errorf("the first name now has %v", addr)
	}
}

// FuzzQuery sends any bytes, over UDP and TCP. Only allowed names may be looked up.
func FuzzQuery(f *testing.F) {
	for _, seed := range [][]byte{query("x.a.test", dnsmessage.TypeA), query("b.test", dnsmessage.TypeA), query("2.0.18.198.in-addr.arpa", dnsmessage.TypePTR)} {
		f.Add(seed)
		f.Add(append([]byte{0, byte(len(seed))}, seed...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := newTestServer(t)
		if response := s.Answer(data); response != nil && new(dnsmessage.Message).Unpack(response) != nil {
			t.Errorf("the response %q is malformed", response)
		}
		s.ServeStream(bytes.NewReader(data), new(bytes.Buffer), func() {})
		if slices.ContainsFunc(s.lookups, func(name string) bool { return !strings.HasSuffix(name, ".a.test") }) {
			t.Errorf("looked up %q", s.lookups)
		}
	})
}
