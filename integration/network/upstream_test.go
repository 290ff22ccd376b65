//go:build linux

package network_test

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

const password = "s3same-0pen"

func basicToken() string { return base64.StdEncoding.EncodeToString([]byte("ada:" + password)) }

// upstreamProxy wants a login. It joins every tunnel to behind, and answers plain requests itself.
func upstreamProxy(t *testing.T, start func(http.Handler) *httptest.Server, behind *site) *site {
	return newSite(t, start, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+basicToken() {
			http.Error(w, "rejected "+r.Header.Get("Proxy-Authorization"), http.StatusProxyAuthRequired)
			return
		}
		if r.Method != http.MethodConnect {
			_, _ = io.WriteString(w, "relayed "+r.URL.Host+"\n")
			return
		}
		server, err := net.Dial("tcp", behind.at("127.0.0.1"))
		if err != nil {
			t.Error(err)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
		_, _ = client.Close(), server.Close()
	}))
}

func TestUpstreamProxy(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl")
	w, direct := rig.New(t), plainSite(t)
	upstream := upstreamProxy(t, httptest.NewServer, secureSite(t, w, http.HandlerFunc(hello)))
	url := "http://ada:" + password + "@" + upstream.at("127.0.0.1")
	w.Env = append(w.Env, "HTTPS_PROXY="+url, "http_proxy="+url, "NO_PROXY=a.example.com")
	flags := append(allow("a.example.com", direct.port), "--allow-host", "far.example.com")

	// Only the upstream proxy knows far.example.com.
	withNames(w, "curl -sS --cacert ca.pem https://far.example.com http://far.example.com", flags...).OK().Quiet().Prints("hello\nrelayed far.example.com\n")
	withNames(w, "curl -sS http://"+direct.at("a.example.com"), flags...).OK().Prints("hello\n")
	withNames(w, "curl -sS https://other.example.com", flags...).Exits(56).Says("403")
	if upstream.hits.Load() != 2 {
		t.Errorf("the upstream proxy had %d requests", upstream.hits.Load())
	}

	w.Env = append(w.Env, "http_proxy=http://ada:wrong@"+upstream.at("127.0.0.1"))
	withNames(w, "curl -sS http://far.example.com", flags...).OK().Prints("airlock: the proxy in the host's http_proxy did not accept the credentials, or wants some\n")
}

func TestUpstreamProxyOverTLS(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl")
	w := rig.New(t)
	upstream := upstreamProxy(t, httptest.NewTLSServer, secureSite(t, w, http.HandlerFunc(hello)))
	w.Env = append(w.Env, "ALL_PROXY=https://ada:"+password+"@"+upstream.at("a.example.com"))

	withNames(w, "curl -sS http://far.example.com", "--allow-host", "far.example.com").OK().Shows("ALL_PROXY failed the TLS handshake")
	if upstream.hits.Load() != 0 {
		t.Error("a proxy with an untrusted certificate was sent the password")
	}
	w.Env = append(w.Env, "SSL_CERT_FILE="+w.Path("ca.pem")) // All of httptest's servers have one certificate.
	withNames(w, "curl -sS --cacert ca.pem https://far.example.com http://far.example.com", "--allow-host", "far.example.com").
		OK().Quiet().Prints("hello\nrelayed far.example.com\n")
}

func TestUpstreamLoginStaysOutside(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	url := "http://ada:" + password + "@127.0.0.1:3128"
	java := "-Xmx64m -Dhttps.proxyUser=ada -Dhttps.proxyPassword=" + password + " -Dhttp.proxyPassword='a " + password + "' -Dlast=kept"
	w.Env = append(w.Env, "HTTPS_PROXY="+url, "all_proxy="+url, "npm_config_https_proxy="+url, "PIP_PROXY="+url,
		"http_proxy=ada:"+password+"@127.0.0.1:3128", "JAVA_TOOL_OPTIONS="+java, "MAVEN_OPTS="+java, "GRADLE_OPTS="+java)
	w.Write(w.Home+"/.npmrc", "https-proxy="+url+"\n")
	w.Write(w.Home+"/.gitconfig", "[http]\n\tproxy = "+url+"\n")
	const look = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline ~/.npmrc ~/.gitconfig; true"

	for _, flags := range [][]string{{"--allow-host", "a.example.com"}, nil} {
		result := w.Sh(look, flags...).OK().Shows("JAVA_TOOL_OPTIONS=-Xmx64m", "-Dlast=kept", "https-proxy=http://127.0.0.1:3128")
		for line := range strings.FieldsFuncSeq(result.Stdout+result.Stderr, func(r rune) bool { return r == 0 || r == '\n' }) {
			if strings.Contains(line, password) || strings.Contains(line, basicToken()) {
				t.Errorf("with %q the sandbox sees %s", flags, line)
			}
		}
	}
	w.Sh(look, "--env", "MAVEN_OPTS").OK().Shows(password)
}
