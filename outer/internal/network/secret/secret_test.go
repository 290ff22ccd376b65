package secret

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

const value = "ghp_r3al/V4lue+0fTheT0ken"

func testSet(t testing.TB) (_ *Set, standIn string) {
	s := &Set{said: map[string]bool{}, roots: new(roots)}
	err := s.add(policy.Secret{Name: "T", Hosts: []string{"a.test"}}, value, "seed")
	if err == nil {
		s.authority, err = newAuthority()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s, s.secrets[0].standIn
}

func TestStandInKeepsOnlyAKnownPrefix(t *testing.T) {
	for real, prefix := range map[string]string{"ghp_a": "ghp_", "sk-ant-api03-" + strings.Repeat("a", 95): "sk-ant-api03-", "own_abc": "", "sk-": ""} {
		if got := standInFor(real, "a"); !strings.HasPrefix(got, prefix+"airlock") || len(got) != len(prefix)+standInLength || got == standInFor(real, "b") {
			t.Errorf("%s got %s", real, got)
		}
	}
}

func TestEachFormIsRedactedHoweverItIsSplit(t *testing.T) {
	s, standIn := testSet(t)
	random := rand.New(rand.NewPCG(1, 1))
	for _, spell := range []func(string) string{
		func(v string) string { return "a " + v + v + "\n" + v },
		func(v string) string { return "?t=" + url.QueryEscape(v) + "&" },
		func(v string) string { return `"` + strings.ReplaceAll(v, "/", `\/`) + `"` },
	} {
		for range 200 {
			var out strings.Builder
			r := redactor{forms: s.forms, out: &out, keepLength: random.IntN(2) == 0}
			for rest := []byte(spell(value)); len(rest) > 0; {
				n, _ := r.Write(rest[:1+random.IntN(len(rest))])
				rest = rest[n:]
			}
			_ = r.finish()
			if got := out.String(); strings.Contains(got, "V4lue") || r.keepLength && len(got) != len(spell(value)) || !r.keepLength && got != spell(standIn) {
				t.Fatalf("got %q from %q", got, spell(value))
			}
		}
	}
	for _, before := range []string{"", "a", "ab", "me:"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(before + value + "!"))
		if got := s.forms.redactText(encoded); strings.Contains(got, encoded[12:24]) {
			t.Errorf("got %q from %q", got, encoded)
		}
	}
}

func TestPauseReleasesAllButTheStartOfAValue(t *testing.T) {
	s, _ := testSet(t)
	for _, c := range []struct{ sent, atOnce, afterPause, rest, atEnd string }{
		{"line\nword", "line\n", "line\nword", "", "line\nword"},
		{"ghp_wrong", "", "ghp_wrong", "", "ghp_wrong"},
		{"ghp_r3", "", "ghp_r3", value[6:], "ghp_r3" + strings.Repeat("*", len(value)-6)},
		{"a " + value[:12], "", "", "", "a " + value[:12]}, // Asterisks would tell a right guess from a wrong one.
	} {
		var out strings.Builder
		r := redactor{forms: s.forms, out: &out}
		_, _ = r.Write([]byte(c.sent))
		atOnce := out.String()
		_ = r.release(new(atomic.Bool))
		afterPause := out.String()
		_, _ = r.Write([]byte(c.rest))
		if _ = r.finish(); atOnce != c.atOnce || afterPause != c.afterPause || out.String() != c.atEnd {
			t.Errorf("%+v: got %q, %q and %q", c, atOnce, afterPause, &out)
		}
	}
}

func TestOnlyOneGuessCanBeTestedByItsDelay(t *testing.T) {
	s, _ := testSet(t)
	released := func(guess string) bool {
		var out strings.Builder
		r := redactor{forms: s.forms, out: &out}
		_, _ = r.Write([]byte(guess))
		return r.release(&s.holdAll) == nil && out.Len() > 0
	}
	if !released(value[:9]+"!") || released(value[:10]) || released(value[:10]+"!") {
		t.Error("after a right guess, a wrong one must be held back too")
	}
}

func TestValueThatBeginsWithAnotherIsRedactedWhole(t *testing.T) {
	s, standIn := testSet(t)
	long := value + ":password"
	all := append(s.forms, formsOf(&secret{value: long, standIn: "LONG"})...)
	text := strings.Repeat("x", 100) + long + " " + value
	for cut := range text {
		var out strings.Builder
		r := redactor{forms: all, out: &out}
		_, _ = r.Write([]byte(text[:cut]))
		_, _ = r.Write([]byte(text[cut:]))
		if _ = r.finish(); out.String() != text[:100]+"LONG "+standIn {
			t.Fatalf("cut at %d, it gave %q", cut, &out)
		}
	}
}

func TestValueThatBeginsWithAnotherIsConcealedWhole(t *testing.T) {
	got := Conceal([]string{"client-1:password"}, []string{"A=a", "B=b"}, []string{"A=client-1", "B=client-1:password"})
	if got[0] != "b" {
		t.Errorf("got %q", got)
	}
}

func TestEndsOfGRPCMessages(t *testing.T) {
	var m grpcMessages
	var got []bool
	for _, data := range []string{"\x00\x00\x00", "\x00\x02a", "b", "\x00\x00\x00\x00\x00", "\x00\x00\x00\x00\x01a\x00"} {
		got = append(got, m.endWith([]byte(data)))
	}
	if !slices.Equal(got, []bool{false, false, true, true, false}) {
		t.Errorf("got %v", got)
	}
}

func frames(parts ...any) []byte {
	var all bytes.Buffer
	for i := 0; i < len(parts); i += 2 {
		_ = writeFrame(&all, byte(parts[i].(int)), []byte(parts[i+1].(string)))
	}
	return all.Bytes()
}

func TestValueSplitBetweenFragments(t *testing.T) {
	const text, ping, final = 1, 9, finalBit
	s, standIn := testSet(t)
	stars := strings.Repeat("*", len(value))
	var out bytes.Buffer
	err := redactFrames(&out, bufio.NewReader(bytes.NewReader(frames(text, value[:3], final|ping, value, final, value[3:], final|opBinary, value))), s.forms)
	if want := frames(final|ping, stars, final|text, standIn, final|opBinary, stars); err != io.EOF || !bytes.Equal(out.Bytes(), want) {
		t.Errorf("got %q, %v; want %q", &out, err, want)
	}
	if err := redactFrames(&out, bufio.NewReader(bytes.NewReader(frames(final|0x40|text, "compressed"))), s.forms); err != errFrame {
		t.Errorf("a frame under an extension gave %v", err)
	}
}

// FuzzFrames has a server send any bytes around a value.
func FuzzFrames(f *testing.F) {
	s, _ := testSet(f)
	f.Add([]byte{0x81, byte(len(value))}, []byte{})
	f.Add([]byte{0x01, length16, 0, byte(len(value))}, []byte{0x80, 0})
	f.Fuzz(func(t *testing.T, before, after []byte) {
		var out bytes.Buffer
		_ = redactFrames(&out, bufio.NewReader(io.MultiReader(bytes.NewReader(before), strings.NewReader(value), bytes.NewReader(after))), s.forms)
		if strings.Contains(out.String(), value) {
			t.Errorf("got %q", &out)
		}
	})
}

// FuzzClient sends any bytes to a link whose server repeats each request whole.
// The value may be in no URL or body, be sent under no other name, and never come back.
func FuzzClient(f *testing.F) {
	s, standIn := testSet(f)
	f.Add("POST /STANDIN HTTP/1.1\r\nHost: b.test\r\nAuthorization: STANDIN\r\nContent-Length: 40\r\n\r\nSTANDIN")
	f.Add("GET http://b.test/?STANDIN HTTP/1.0\r\nX: Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+standIn)) + "\r\n\r\n")
	f.Add("GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: STANDIN\r\n\r\n")
	f.Add("CONNECT b.test:443 HTTP/1.1\r\nHost: b.test\r\nX: STANDIN\r\n\r\n")
	var hello bytes.Buffer
	_ = tls.Client(replay{nil, strings.NewReader(""), &hello}, &tls.Config{ServerName: "a.test"}).Handshake()
	f.Add(hello.String())
	target, _ := hostrule.ParseTarget("a.test:80", 0)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, value) {
			t.Skip("the client knows it already")
		}
		var misplaced atomic.Pointer[string]
		dial := func() (net.Conn, bool, error) {
			near, far := net.Pipe()
			go repeatRequest(far, func(got string) { misplaced.Store(&got) })
			return near, true, nil
		}
		client, served := net.Pipe()
		heard := make(chan []byte)
		go func() { _, _ = io.WriteString(client, strings.ReplaceAll(text, "STANDIN", standIn)) }()
		go func() { heard <- readUntilQuiet(client) }()
		if link := (Link{Client: served, Spellings: []hostrule.Target{target}, Dial: dial}); IsTLS([]byte(text)) {
			s.ServeTLS(link)
		} else {
			s.ServeHTTP(link)
		}
		if got := <-heard; bytes.Contains(got, []byte(value)) {
			t.Errorf("the client heard %q", got)
		} else if got := misplaced.Load(); got != nil {
			t.Errorf("the server got %q", *got)
		}
	})
}

func readUntilQuiet(conn net.Conn) (heard []byte) {
	defer conn.Close()
	for data := make([]byte, 4096); ; {
		_ = conn.SetReadDeadline(time.Now().Add(20 * time.Millisecond))
		n, err := conn.Read(data)
		if heard = append(heard, data[:n]...); err != nil {
			return heard
		}
	}
}

func repeatRequest(conn net.Conn, complain func(string)) {
	defer conn.Close()
	var raw bytes.Buffer
	r, err := http.ReadRequest(bufio.NewReader(io.TeeReader(conn, &raw)))
	if err != nil {
		return
	}
	body, _ := io.ReadAll(r.Body)
	if r.Host != "a.test" || strings.Contains(r.RequestURI+string(body), value) {
		complain(raw.String())
	}
	_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\n"+raw.String())
}
