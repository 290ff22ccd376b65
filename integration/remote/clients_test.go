//go:build linux

package remote_test

import (
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/integration/rig/registry"
)

// packages serves the registry as registry.example.com, and passes each request to admit first.
func (h *host) packages(scheme string, admit func(*http.Request) bool) *registry.Registry {
	r := registry.New(h.T)
	r.Publish(scheme + "://registry.example.com")
	h.site("registry.example.com", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if admit != nil && !admit(request) {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Config.Handler.ServeHTTP(w, request)
	}))
	return r
}

const (
	mavenSettings = "<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>URL/maven</url></mirror></mirrors></settings>"
	mavenProject  = `<project><modelVersion>4.0.0</modelVersion><parent><groupId>test</groupId><artifactId>alpha</artifactId><version>1</version></parent>
		<artifactId>p</artifactId><name>${text}</name></project>`
)

// daemon runs a server until the test ends, and waits until it listens at address.
func (h *host) daemon(address string, argv ...string) {
	server := h.Start(h.Program("sh", append([]string{"-c", `echo ready; exec "$@"`, "sh"}, argv...)...))
	h.T.Cleanup(func() {
		_ = server.Process.Signal(unix.SIGTERM) // So that it ends its children, and frees its shared memory.
		server.Wait()
	})
	rig.Eventually(h.T, "a server listens at "+address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
}

const grpcServer = `
import concurrent.futures, grpc, sys
def shout(requests, call):
    call.set_trailing_metadata([("token", dict(call.invocation_metadata()).get("authorization", "none"))])
    for request in requests: yield request.upper() if dict(call.invocation_metadata()).get("authorization", "") == sys.argv[2] else b"refused"
server = grpc.server(concurrent.futures.ThreadPoolExecutor(), [grpc.method_handlers_generic_handler("s", {"m": grpc.stream_stream_rpc_method_handler(shout)})])
server.add_insecure_port(sys.argv[1])
server.start()
server.wait_for_termination()
`

// grpcClient sends its second message only once the first is answered.
const grpcClient = `
import grpc, os, queue, sys
requests = queue.Queue()
requests.put(b"one")
call = grpc.insecure_channel(sys.argv[1]).stream_stream("/s/m")(iter(requests.get, None), metadata=[("authorization", os.environ.get("TOKEN", ""))])
for answer, following in zip(call, (b"two", None, None)):
    print(answer.decode())
    requests.put(following)
print(dict(call.trailing_metadata())["token"] == os.environ.get("TOKEN", ""))
`

func TestClientsThatIgnoreTheProxy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		needs string
		// start readies a server at addr, which is a.example.com.
		start        func(h *host, addr string)
		script, want string
	}{
		"Node's fetch before 22": {
			needs:  "node",
			start:  func(h *host, addr string) { h.web(addr+":443", h.certify("a.example.com"), http.HandlerFunc(hello)) },
			script: noProxy + `NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE node -e 'Promise.all(Array.from({length: 50}, () => fetch("https://a.example.com").then(r => r.text()))).then(all => console.log(all.join("").length))'`,
			want:   "300\n",
		},
		"Maven 3.9": {
			needs: "mvn39",
			start: func(h *host, _ string) {
				h.packages("http", nil)
				h.Write("settings.xml", strings.ReplaceAll(mavenSettings, "URL", "http://registry.example.com"))
				h.Write("pom.xml", mavenProject)
			},
			script: "mvn39 -B -s settings.xml -Dmaven.repo.local=local validate", want: "genuine alpha",
		},
		"Yarn": {
			needs: "yarn4",
			start: func(h *host, _ string) {
				h.packages("http", nil)
				h.Write(".yarnrc.yml", "npmRegistryServer: http://registry.example.com/npm\nunsafeHttpWhitelist: [registry.example.com]\nenableTelemetry: false\n")
			},
			script: `echo {} >package.json; touch yarn.lock; yarn4 add alpha && yarn4 node -p 'require("alpha")'`, want: "genuine alpha",
		},
		"psql": {
			needs: "initdb postgres psql",
			start: func(h *host, addr string) {
				h.Host(`initdb --no-sync -U me -D "$OUTSIDE/db"; echo 'host all all all trust' >"$OUTSIDE/db/pg_hba.conf"`)
				h.daemon(addr+":5432", "postgres", "-D", h.Outside+"/db", "-k", "", "-h", addr)
				rig.Eventually(h.T, "it takes clients", func() bool { return h.Finish(h.Program("pg_isready", "-h", addr)).Code == 0 })
			},
			script: "psql -h a.example.com -U me -d postgres -Atc 'select 6 * 7'", want: "42\n",
		},
		"redis-cli": {
			needs: "redis-server redis-cli",
			start: func(h *host, addr string) {
				h.daemon(addr+":6379", "redis-server", "--bind", addr, "--protected-mode", "no", "--save", "")
			},
			script: "redis-cli -h a.example.com ping", want: "PONG\n",
		},
		"ssh": {
			needs: "ssh sshd ssh-keygen",
			start: func(h *host, addr string) {
				h.Host(`ssh-keygen -qN '' -t ed25519 -f key`)
				sshd, _ := exec.LookPath("sshd")
				h.serve(addr+":22", func(conn net.Conn) {
					cmd := h.Program(sshd, "-i", "-f", "/dev/null", "-h", h.Path("key"), "-o", "StrictModes=no", "-o", "AuthorizedKeysFile="+h.Path("key.pub"))
					if file, err := conn.(*net.TCPConn).File(); err == nil {
						cmd.Stdin, cmd.Stdout = file, file
						_ = cmd.Run() // The client says what went wrong.
						_ = file.Close()
					}
				})
			},
			script: "ssh -F none -i key -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null a.example.com echo logged in", want: "logged in\n",
		},
		"gRPC": {
			needs: "python3",
			start: func(h *host, addr string) {
				h.daemon(addr+":50051", "python3", "-c", grpcServer, addr+":50051", "")
				h.Write("client.py", grpcClient)
			},
			script: noProxy + "python3 client.py a.example.com:50051", want: "ONE\nTWO\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			slow(t, strings.Fields(c.needs)...)
			h := newHost(t)
			c.start(h, h.name("a.example.com", rig.PublicAddress()))
			if result := h.sh(c.script, "--allow-host", "a.example.com", "--allow-host", "registry.example.com").OK().Shows(c.want); strings.Contains(result.Stderr, "airlock:") {
				t.Errorf("something was refused:\n%v", result)
			}
		})
	}
}
