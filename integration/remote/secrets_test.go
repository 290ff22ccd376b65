//go:build linux

package remote_test

import (
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"

	"github.com/airlock/airlock/integration/rig"
)

const (
	token = "ghp_r3alV4lue0fTheT0kenWh1chStaysOut"
	// forAPI is the flag that most tests use.
	forAPI = "--secret=TOKEN@api.example.com"
)

func hasToken(r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	return password == token || r.Header.Get("Authorization") == "Bearer "+token
}

// verdict says whether the request had the real value.
func verdict(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprintln(w, hasToken(r)) }

func hostWithToken(t *testing.T) *host {
	h := newHost(t)
	h.Env = append(h.Env, "TOKEN="+token)
	return h
}

// keepsToken checks that the value shows nowhere in what a run gave.
func (h *host) keepsToken(result rig.Result) rig.Result {
	h.T.Helper()
	all := result.Stdout + result.Stderr + h.Read(h.Root+"/report")
	for _, part := range []string{token[4:14], token[len(token)-10:], base64.StdEncoding.EncodeToString([]byte("me:" + token))[10:30]} {
		if strings.Contains(all, part) {
			h.T.Fatalf("%q shows:\n%v", part, result)
		}
	}
	return result
}

const bearer = `curl -sS -H "Authorization: Bearer $TOKEN" `

func TestValueGoesOnlyToItsHosts(t *testing.T) {
	rig.Need(t, "curl")
	h := hostWithToken(t)
	h.site("api.example.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintln(w, r.Proto, r.Host, hasToken(r), strings.Contains(r.URL.String()+string(body), token))
	}))
	h.site("other.example.com", http.HandlerFunc(verdict))
	for _, how := range []string{"", noProxy, "export https_proxy=socks5h://${HTTP_PROXY#*//}; "} {
		h.keepsToken(h.sh(how+bearer+`https://api.example.com
			curl -sS --http1.1 -u "me:$TOKEN" -H 'Host: other.example.com' -d "$TOKEN" "https://api.example.com/$TOKEN?$TOKEN"
			`+bearer+`--cacert "$OUTSIDE/roots.pem" -H 'Host: api.example.com' https://other.example.com`, forAPI, "--allow-host", "other.example.com")).
			OK().Quiet().Prints("HTTP/2.0 api.example.com true false\nHTTP/1.1 api.example.com true false\nfalse\n")
		h.sh(how+bearer+"http://api.example.com", forAPI).OK().Prints("HTTP/1.1 api.example.com false false\n").Says("no secret was sent to api.example.com:80: plain HTTP")
	}
	h.sh(bearer+"https://api.example.com", forAPI, "--deny-host", "api.example.com").Exits(56).Says("--deny-host")
}

func TestRealServerIsVerified(t *testing.T) {
	rig.Need(t, "curl")
	h := hostWithToken(t)
	unknown, _ := rig.Certify(t, "api.example.com")
	addr := h.name("api.example.com", rig.PublicAddress())
	reached := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a server that was not verified got a request") })
	h.web(addr+":443", unknown, reached)
	h.web(addr+":444", h.certify("other.example.com"), reached)
	h.sh(bearer+"-k https://api.example.com https://api.example.com:444", forAPI).OK().
		Shows("unknown authority", "valid for other.example.com").Says("no secret was sent to api.example.com:443")
}

func TestNamesThatShareAnAddress(t *testing.T) {
	rig.Need(t, "curl")
	h := hostWithToken(t)
	addr := rig.PrivateAddress().String()
	h.etcHosts += addr + " other.example.com api.example.com\n"
	h.web(addr+":443", h.certify("api.example.com", "other.example.com"), http.HandlerFunc(verdict))
	h.sh(noProxy+bearer+"https://api.example.com; "+bearer+`--cacert "$OUTSIDE/roots.pem" https://other.example.com`, forAPI, "--allow-host", "other.example.com").
		OK().Quiet().Prints("true\nfalse\n")
}

func TestPlainHTTPTowardsLoopback(t *testing.T) {
	rig.Need(t, "curl", "python3")
	h := hostWithToken(t)
	_, port, _ := net.SplitHostPort(h.web("127.0.0.1:0", nil, http.HandlerFunc(verdict)))
	other := h.web("127.0.0.1:0", nil, http.HandlerFunc(verdict))
	script := bearer + "http://localhost:PORT http://127.0.0.1:PORT; " + bearer + "--noproxy '' -d body http://localhost:PORT http://" + other + " http://localhost:PORT"
	for _, flags := range []string{"", "--host-port PORT"} {
		all := strings.Fields(strings.ReplaceAll(flags+" --secret TOKEN@localhost:PORT --allow-host "+other, "PORT", port))
		h.sh(strings.ReplaceAll(script, "PORT", port), all...).OK().Quiet().Prints("true\ntrue\ntrue\nfalse\ntrue\n")
	}

	// A published port leads back inside.
	h.sh(`python3 -m http.server 8000 >/dev/null 2>&1 & until curl -so /dev/null http://localhost:8000; do sleep 0.05; done
		`+bearer+"http://localhost:20080", "--publish", "20080:8000", "--secret", "TOKEN@localhost:20080").
		OK().Shows("the sandbox's own")
}

func TestOtherProtocolsPassToASecretsHost(t *testing.T) {
	rig.Need(t, "python3")
	h := hostWithToken(t)
	addr := h.name("api.example.com", rig.PublicAddress())
	h.serve(addr+":22", greet)
	h.serve(addr+":7", func(conn net.Conn) { _, _ = io.CopyN(conn, conn, 5) })
	h.sh(`probe dial api.example.com:22; python3 -c 'import socket; s = socket.create_connection(("api.example.com", 7)); s.send(b"PING\n"); print(s.recv(4).decode())'`, forAPI).
		OK().Quiet().Prints("hello\nok\nPING\n")
}

func TestOtherProtocolsPassInTLS(t *testing.T) {
	rig.Need(t, "python3")
	h := hostWithToken(t)
	addr, config := h.name("api.example.com", rig.PublicAddress()), h.certify("api.example.com")
	h.serve(addr+":993", func(conn net.Conn) { greet(tls.Server(conn, config)) })
	h.serve(addr+":6380", func(conn net.Conn) {
		secure := tls.Server(conn, config)
		_, _ = io.CopyN(secure, secure, 5)
	})
	h.Write("client.py", `
import socket, ssl
for port, first in (993, b""), (6380, b"PING\n"):
    s = ssl.create_default_context().wrap_socket(socket.create_connection(("api.example.com", port)), server_hostname="api.example.com")
    s.sendall(first)
    print(s.makefile().readline(), end="")`)
	h.sh("python3 client.py", forAPI).OK().Quiet().Prints("hello\nPING\n")
}

func TestToolsKeepTheirOwnAuthorities(t *testing.T) {
	slow(t, "git", "npm")
	h := hostWithToken(t)
	config, authority := rig.Certify(t, "corp.example.com")
	h.Host(`cd "$OUTSIDE"; git init -q repo; cd repo; git commit -q --allow-empty -m first; git update-server-info; mkdir .git/-; echo {} >.git/-/ping`)
	h.web(h.name("corp.example.com", rig.PublicAddress())+":443", config, http.FileServer(http.Dir(h.Outside+"/repo/.git")))
	h.Write(h.Home+"/.npmrc", "cafile="+h.Write(h.Home+"/corp.pem", authority)+"\n")
	h.sh(`git -c http.sslCAInfo=~/corp.pem ls-remote https://corp.example.com/ && npm ping --no-update-notifier --registry https://corp.example.com/`,
		forAPI, "--allow-host", "corp.example.com").OK()
	h.sh(`echo "$JAVA_TOOL_OPTIONS"`, forAPI, "--env", "JAVA_TOOL_OPTIONS=-Xmx1g").OK().Shows("-Xmx1g -Djavax.net.ssl.trustStore")
}

// OpenSSL finds a certificate in a folder only under the right name. Git uses it on many hosts.
func TestFolderOfRoots(t *testing.T) {
	slow(t, "curl")
	h := hostWithToken(t)
	h.site("api.example.com", http.HandlerFunc(verdict))
	h.sh(bearer+`--cacert "$OUTSIDE/roots.pem" --capath "$GIT_SSL_CAPATH" https://api.example.com`, forAPI).OK().Prints("true\n")
}

func TestValueIsTakenOutOfResponses(t *testing.T) {
	rig.Need(t, "curl")
	h := hostWithToken(t)
	padding := strings.Repeat("x", 100_000)
	h.site("api.example.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent := r.Header.Get("Authorization")
		w.Header().Set("Link", sent)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("X-"+token, "name")
		switch r.URL.Path {
		case "/short":
			_, _ = io.WriteString(w, sent+" "+base64.StdEncoding.EncodeToString([]byte(sent)))
		case "/long":
			http.ServeContent(w, r, "", time.Time{}, strings.NewReader(sent+padding+sent))
		case "/split":
			w.Header().Set("Trailer", "Sent")
			for _, b := range []byte(sent) {
				_, _ = w.Write([]byte{b})
				w.(http.Flusher).Flush()
			}
			w.Header().Set("Sent", sent)
		default:
			w.Header().Set("Content-Encoding", r.URL.Path[1:])
			compressed := gzip.NewWriter(w)
			_, _ = io.WriteString(compressed, sent)
			_ = compressed.Close()
		}
	}))
	for _, client := range []string{bearer, bearer + "--http1.1 ", `curl -sS -u "me:$TOKEN" `} {
		script := `echo "$TOKEN"; for path in short long split gzip br; do ` + client + "-i --compressed -r 12-22 https://api.example.com/$path || exit; done"
		result := h.keepsToken(h.sh(script, forAPI)).OK().Shows(padding, "an encoding that was not asked for")
		if standIn, _, _ := strings.Cut(result.Stdout, "\n"); client == bearer && strings.Count(result.Stdout, "Bearer "+standIn) < 8 {
			t.Errorf("too few echoes of %s:\n%v", standIn, result)
		}
	}
}

func TestValueIsNowhereInside(t *testing.T) {
	h := hostWithToken(t)
	h.Env = append(h.Env, "ALIAS=see "+token)
	const dump = `echo "$TOKEN"; env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /dev/airlock-roots.* 2>/dev/null; echo `
	result := h.keepsToken(h.sh(dump+token, forAPI, "--env", "TOKEN", "--env", "COPY="+token)).OK()
	standIn, _, _ := strings.Cut(result.Stdout, "\n")
	if result.Shows("ALIAS=see "+standIn, "COPY="+standIn); !strings.HasPrefix(standIn, "ghp_airlock") || strings.Contains(result.Stdout, "PRIVATE KEY") {
		t.Errorf("the stand-in is %q", standIn)
	}
	h.keepsToken(h.sh("echo "+token, forAPI, "--dry-run")).OK().Shows("secret: TOKEN, for api.example.com")

	h.airlock("start", forAPI, "--env", "COPY="+token, "box").OK()
	t.Cleanup(func() { h.Run("stop", "box").OK() })
	h.keepsToken(h.Run("exec", "--env", "TOKEN", "--env", "ALIAS", "box", "-c", dump+token)).OK().Shows("TOKEN=ghp_airlock")
	h.keepsToken(h.Run("list", "--json")).OK().Shows("TOKEN@api.example.com")
	if files := h.Host("grep -rlsF " + token + " ~ || true"); files != "" {
		t.Errorf("it is stored in %s", files)
	}
}

func TestBadSecrets(t *testing.T) {
	h := hostWithToken(t)
	h.Env = append(h.Env, "LINES="+token+"\n")
	h.keepsToken(h.sh("echo ran", "--secret", "UNSET@a.example.com")).Refused("UNSET", "not set")
	h.keepsToken(h.sh("echo ran", "--secret", "LINES@a.example.com")).Refused("LINES", "line end")
	h.keepsToken(h.sh("echo ran", "--secret", "TOKEN@https://a.example.com")).Refused("not a URL")
	h.keepsToken(h.sh("echo ran", forAPI, "--net", "host")).Refused("net host")
	for _, flag := range []string{"TOKEN", "TOKEN@", "TOKEN=" + token + "@a.example.com"} {
		h.keepsToken(h.sh("echo ran", "--secret", flag)).Exits(125).Says("the value comes from the environment")
	}
}

func TestStreamsAndWebSockets(t *testing.T) {
	slow(t, "node24", "curl")
	h := hostWithToken(t)
	heard := make(chan struct{})
	mux := http.NewServeMux()
	mux.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		for _, part := range []string{"data: one\n\n", "no line end"} {
			_, _ = io.WriteString(w, part)
			w.(http.Flusher).Flush()
			select {
			case <-heard:
			case <-r.Context().Done():
			}
		}
	})
	mux.HandleFunc("/heard", func(http.ResponseWriter, *http.Request) { heard <- struct{}{} })
	mux.Handle("/socket", websocket.Server{Handler: func(socket *websocket.Conn) {
		var message string
		for websocket.Message.Receive(socket, &message) == nil {
			_ = websocket.Message.Send(socket, fmt.Sprintln(len(message), hasToken(socket.Request()), socket.Request().Header.Get("Authorization"))+message)
		}
	}})
	h.site("api.example.com", mux)
	h.Write("client.mjs", `
		for await (const part of (await fetch("https://api.example.com/events")).body) {
			console.log(Buffer.from(part).toString().trim()); await fetch("https://api.example.com/heard")
		}
		const socket = new WebSocket("wss://api.example.com/socket", {headers: {Authorization: "Bearer " + process.env.TOKEN}})
		socket.onopen = () => socket.send("x".repeat(200000))
		socket.onmessage = ({data}) => { console.log(data.split("\n")[0].replace(process.env.TOKEN, "STAND-IN"), data.split("\n")[1].length); socket.close() }`)
	for _, how := range []string{"", noProxy} {
		h.keepsToken(h.sh(how+"node24 --no-warnings client.mjs", forAPI)).OK().Quiet().Prints("data: one\nno line end\n200000 true Bearer STAND-IN 200000\n")
	}
}

func TestGRPCWithASecret(t *testing.T) {
	slow(t, "python3")
	h := hostWithToken(t)
	h.daemon("127.0.0.1:20051", "python3", "-c", grpcServer, "127.0.0.1:20051", token)
	h.Write("client.py", grpcClient)
	h.keepsToken(h.sh("python3 client.py localhost:20051", "--secret", "TOKEN@localhost:20051")).OK().Prints("ONE\nTWO\nTrue\n")
}

const javaClient = `
import java.net.URI;
import java.net.http.*;
public class Get {
	public static void main(String[] urls) throws Exception {
		for (String url : urls) {
			var request = HttpRequest.newBuilder(URI.create(url)).header("Authorization", "Bearer " + System.getenv("TOKEN")).build();
			System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
		}
	}
}`

// No client is told of a certificate. Those that take URLs also reach a host whose TLS is its own.
func TestClientsTrustTheAuthority(t *testing.T) {
	t.Parallel()
	const urls, both = " https://api.example.com https://other.example.com", "true\nfalse\n"
	for name, c := range map[string]struct{ needs, script, want string }{
		"curl":   {"curl", bearer + urls, both},
		"Java":   {"javac", "java Get.java" + urls, both},
		"Node":   {"node", `node -e '(async () => { for (const u of process.argv.slice(1)) process.stdout.write(await (await fetch(u, {headers: {Authorization: "Bearer " + process.env.TOKEN}})).text()) })()'` + urls, both},
		"urllib": {"python3", `python3 -c 'import os, sys, urllib.request as r; [print(r.urlopen(r.Request(u, headers={"Authorization": "Bearer " + os.environ["TOKEN"]})).read().decode(), end="") for u in sys.argv[1:]]'` + urls, both},
		"httpx":  {"python3", `python3 -c 'import os, sys, httpx; [print(httpx.get(u, auth=("me", os.environ["TOKEN"])).text, end="") for u in sys.argv[1:]]'` + urls, both},
		"git":    {"git", `git clone -q "https://me:$TOKEN@git.example.com/" copy; cat copy/file`, "cloned\n"},
		"npm": {"npm", `echo {} >package.json; echo '//registry.example.com/:_authToken=${TOKEN}' >.npmrc
			npm install --registry https://registry.example.com/npm/ --no-audit --no-update-notifier alpha >&2; node -p 'require("alpha")'`, "genuine alpha\n"},
		"pip": {"pip3", `pip3 install --disable-pip-version-check -t . -i "https://me:$TOKEN@registry.example.com/simple" alpha >&2; python3 -m alpha`, "genuine alpha\n"},
		"uv":  {"uv", `uv pip install --target . -i "https://me:$TOKEN@registry.example.com/simple" alpha; python3 -m alpha`, "genuine alpha\n"},
		"Go": {"go", `export GOPROXY="https://me:$TOKEN@registry.example.com/go" GONOSUMDB=example.test; go mod init p; go get example.test/alpha
			grep -o 'genuine [a-z]*' "$(go list -f '{{.Dir}}' example.test/alpha)/a.go"`, "genuine alpha\n"},
	} {
		t.Run(name, func(t *testing.T) {
			slow(t, c.needs, "git")
			h := hostWithToken(t)
			h.site("api.example.com", http.HandlerFunc(verdict))
			h.site("other.example.com", http.HandlerFunc(verdict))
			h.packages("https", hasToken)
			h.Host(`cd "$OUTSIDE"; git init -q repo; cd repo; echo cloned >file; git add .; git commit -qm first; git update-server-info`)
			h.site("git.example.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if w.Header().Set("WWW-Authenticate", `Basic realm="test"`); !hasToken(r) {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				http.FileServer(http.Dir(h.Outside+"/repo/.git")).ServeHTTP(w, r)
			}))
			h.Write("Get.java", javaClient)
			h.Write(h.Home+"/.config/go/telemetry/mode", "off")
			h.keepsToken(h.sh("set -e; "+c.script, forAPI+",git.example.com,registry.example.com:443", "--allow-host", "other.example.com")).OK().Prints(c.want)
		})
	}
}
