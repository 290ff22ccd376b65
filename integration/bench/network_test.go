//go:build linux

package bench_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
)

func BenchmarkProxy(b *testing.B) {
	rig.Need(b, "curl")
	chunk := make([]byte, 1<<20)
	server := httptest.NewServer(http.HandlerFunc(func(to http.ResponseWriter, r *http.Request) {
		mebibytes, _ := strconv.Atoi(r.URL.Path[1:])
		to.Header().Set("Content-Length", strconv.Itoa(mebibytes<<20))
		for range mebibytes {
			_, _ = to.Write(chunk)
		}
	}))
	defer server.Close()
	w := gitWorld(b)
	allow := []string{"--allow-host", server.Listener.Addr().String()}
	curl := "curl -fsS --noproxy '' -o /dev/null -w '%{time_total}s' " + server.URL + "/1024"
	download := func(name string, run func() string) contender {
		return contender{name, func() time.Duration {
			took, err := time.ParseDuration(run())
			rig.Must(b, err)
			return took
		}}
	}
	compare("Downloading 1 GiB", 21, download("direct, on loopback", func() string { return w.Host(curl) }),
		download("through the proxy, plain HTTP", func() string { return w.Sh(curl, allow...).OK().Stdout }),
		download("through the proxy, CONNECT", func() string { return w.Sh(curl+" -p", allow...).OK().Stdout }))

	// curl runs at most 300 transfers at once.
	crowd := "curl -fsS --noproxy '' -p -Z --parallel-immediate --parallel-max 250 -o /dev/null -w '%{http_code} ' '" + server.URL + "/4?[1-250]' 2>/dev/null"
	for name, script := range map[string]string{"1 GiB": curl, "500 connections at once": crowd + " & " + crowd + "; wait"} {
		running := w.Start(w.Cmd(append(allow, "-c", "echo ready; "+script+"; echo; exec sleep 600")...))
		completed := strings.Count(running.Line(), "200 ")
		fmt.Printf("  peak resident for %s: %.1f MiB", name, mebibytes(running.Process.Pid, "VmHWM"))
		if script != curl {
			fmt.Printf(", and %d completed", completed)
		}
		fmt.Println()
	}
}
