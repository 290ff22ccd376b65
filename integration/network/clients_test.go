//go:build linux

package network_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// The package managers are tested with their registries, in ../toolchains.

const javaClient = `
import java.net.*;
import java.net.http.*;
public class Get {
	public static void main(String[] args) throws Exception {
		System.out.write(URI.create(args[0]).toURL().openStream().readAllBytes());
		System.out.print(HttpClient.newHttpClient().send(HttpRequest.newBuilder(URI.create(args[1])).build(), HttpResponse.BodyHandlers.ofString()).body());
	}
}`

func TestClientsFindTheProxy(t *testing.T) {
	t.Parallel()
	// Each fetches $HTTP and then $HTTPS. It is told of the certificate, and of nothing else.
	for name, c := range map[string]struct {
		tool, script string
		slow         bool
	}{
		"curl":        {tool: "curl", script: `curl -sS --cacert ca.pem $HTTP $HTTPS`},
		"curl, SOCKS": {tool: "curl", script: `curl -sS --cacert ca.pem -x socks5h://${HTTP_PROXY#*//} $HTTP $HTTPS`},
		"curl, ALL_PROXY": {tool: "curl", script: `unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY
			curl -sS --cacert ca.pem $HTTP $HTTPS`},
		"urllib": {tool: "python3", script: `SSL_CERT_FILE=ca.pem python3 -c 'import sys, urllib.request as r
for u in sys.argv[1:]: print(r.urlopen(u).read().decode(), end="")' $HTTP $HTTPS`},
		"httpx": {tool: "python3", slow: true, script: `SSL_CERT_FILE=ca.pem python3 -c 'import sys, httpx
for u in sys.argv[1:]: print(httpx.get(u).text, end="")' $HTTP $HTTPS`},
		"fetch": {tool: "node24", script: `NODE_EXTRA_CA_CERTS=ca.pem node24 --input-type=module -e '
			for (const u of process.argv.slice(1)) process.stdout.write(await (await fetch(u)).text())' $HTTP $HTTPS`},
		"Java": {tool: "javac", slow: true, script: `keytool -importcert -noprompt -file ca.pem -keystore trust -storepass public >&2 &&
			java -Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=public Get.java $HTTP $HTTPS`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if rig.Need(t, c.tool); c.slow {
				rig.OnlyNative(t)
			}
			w := rig.New(t)
			plain, secure := plainSite(t), secureSite(t, w, http.HandlerFunc(hello))
			w.Write("Get.java", javaClient)
			w.Env = append(w.Env, "HTTP=http://"+plain.at("a.example.com"), "HTTPS=https://"+secure.at("b.example.com"))
			withNames(w, c.script, append(allow("a.example.com", plain.port), allow("b.example.com", secure.port)...)...).OK().Prints("hello\nhello\n")
		})
	}
}

func makeRepository(w *rig.World) string {
	w.Host(`cd "$OUTSIDE"; git init -q repo; cd repo; echo cloned >file; git add .; git commit -qm first; git update-server-info`)
	return w.Outside + "/repo/.git"
}

func TestGitOverHTTPS(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	w := rig.New(t)
	s := secureSite(t, w, http.FileServer(http.Dir(makeRepository(w))))
	clone := "GIT_SSL_CAINFO=$PWD/ca.pem git clone -q https://" + s.at("a.example.com") + "/ copy && cat copy/file"
	withNames(w, clone, allow("b.example.com", s.port)...).Exits(128).Says("403", "--allow-host "+s.at("a.example.com"))
	withNames(w, clone, allow("a.example.com", s.port)...).OK().Quiet().Prints("cloned\n")
}

func TestOwnLoopbackStaysDirect(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl", "python3")
	w, host := rig.New(t), plainSite(t)
	w.Write("page", "inside\n")
	w.Write("both.py", `
import http.server, socket, subprocess, sys, threading, urllib.request
class Server(http.server.HTTPServer): address_family = socket.AF_INET6
server = Server(("::", int(sys.argv[1])), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for name in "localhost", "127.0.0.1", "0.0.0.0", "[::1]":
    url = f"http://{name}:{sys.argv[1]}/page"
    subprocess.run(["curl", "-sS", url], check=True)
    if name != "[::1]": # urllib wants brackets in NO_PROXY, which httpx cannot parse.
        print(urllib.request.urlopen(url).read().decode(), end="", flush=True)
`)
	// The proxy would let the same address through, to the host's server.
	result, report := w.Report("run", "--allow-host", host.at("127.0.0.1"), "--", "python3", "both.py", host.port)
	result.OK().Prints(strings.Repeat("inside\n", 7))
	if host.hits.Load() != 0 || len(report.Denials) != 0 {
		t.Errorf("the host had %d requests, and the denials are %+v", host.hits.Load(), report.Denials)
	}
}
