//go:build linux

package bench_test

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
)

// serveMebibytes answers /N with N of them: random bytes, like an archive's, or with ?text their base64.
func serveMebibytes() http.HandlerFunc {
	binary := make([]byte, 1<<20)
	_, _ = rand.Read(binary)
	text := base64.StdEncoding.AppendEncode(nil, binary)[:len(binary)] // The search for a secret can skip none of this.
	return func(to http.ResponseWriter, r *http.Request) {
		chunk := binary
		if r.URL.Query().Has("text") {
			chunk = text
		}
		mebibytes, _ := strconv.Atoi(r.URL.Path[1:])
		to.Header().Set("Content-Length", strconv.Itoa(mebibytes<<20))
		for range mebibytes {
			_, _ = to.Write(chunk)
		}
	}
}

const timedCurl = "curl -fsS -o /dev/null -w '%{time_total}s' "

func download(b *testing.B, name string, run func() string) contender {
	return contender{name, func() time.Duration {
		took, err := time.ParseDuration(run())
		rig.Must(b, err)
		return took
	}}
}

// peakAfter prints how much memory airlock has needed for a script, and returns the script's output.
func peakAfter(w *rig.World, name, script string, flags ...string) string {
	running := w.Start(w.Cmd(append(flags, "-c", "echo ready; "+script+"; echo; exec sleep 600")...))
	printed := running.Line()
	fmt.Printf("  peak resident for %s: %.1f MiB\n", name, mebibytes(running.Process.Pid, "VmHWM"))
	return printed
}

func BenchmarkProxy(b *testing.B) {
	rig.Need(b, "curl")
	server := httptest.NewServer(serveMebibytes())
	defer server.Close()
	w := gitWorld(b)
	allow := []string{"--allow-host", server.Listener.Addr().String()}
	direct := timedCurl + server.URL + "/1024"
	proxied := direct + " --noproxy ''"
	inside := func(script string) func() string {
		return func() string { return w.Sh(script, allow...).OK().Stdout }
	}
	compare("Downloading 1 GiB", 21, download(b, "on the host", func() string { return w.Host(direct) }),
		download(b, "a direct connection", inside(direct)),
		download(b, "through the proxy, plain HTTP", inside(proxied)),
		download(b, "through the proxy, CONNECT", inside(proxied+" -p")))

	// curl runs at most 300 transfers at once.
	crowd := "curl -fsS --noproxy '' -p -Z --parallel-immediate --parallel-max 250 -o /dev/null -w '%{http_code} ' '" + server.URL + "/4?[1-250]' 2>/dev/null"
	peakAfter(w, "1 GiB", direct, allow...)
	fmt.Println("  of which completed:", strings.Count(peakAfter(w, "500 connections at once", crowd+" & "+crowd+"; wait", allow...), "200 "))
}

func BenchmarkSecret(b *testing.B) {
	rig.Need(b, "curl")
	config, authority := rig.Certify(b, "127.0.0.1")
	server := httptest.NewUnstartedServer(serveMebibytes())
	server.TLS, server.EnableHTTP2 = config, true
	server.TLS.NextProtos = []string{"h2", "http/1.1"}
	server.StartTLS()
	defer server.Close()
	w := gitWorld(b)
	roots := w.Write(w.Outside+"/roots.pem", authority)
	w.Env = append(w.Env, "SSL_CERT_FILE="+roots, "CURL_CA_BUNDLE="+roots, "TOKEN=ghp_"+rand.Text())
	secret := []string{"--secret", "TOKEN@" + server.Listener.Addr().String()}
	curl := timedCurl + `-H "Authorization: Bearer $TOKEN" ` + server.URL
	for _, c := range []struct{ content, query, version string }{
		{"binary", "", "--http1.1"}, {"binary", "", "--http2"}, {"text", "?text", "--http1.1"}, {"text", "?text", "--http2"},
	} {
		script := curl + "/1024" + c.query + " " + c.version
		compare("Downloading 1 GiB of "+c.content+" over TLS, "+c.version, 11, download(b, "on the host", func() string { return w.Host(script) }),
			download(b, "with a secret", func() string { return w.Sh(script, secret...).OK().Stdout }))
	}
	peakAfter(w, "1 GiB", curl+"/1024", secret...)
	peakAfter(w, "8 GiB", curl+"/8192", secret...)
}
