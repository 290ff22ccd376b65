//go:build linux

package checks_test

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/airlock/airlock/integration/rig"
)

//go:embed testdata/project
var testdata embed.FS

func TestBuildAndItsTests(t *testing.T) {
	w := session(t)
	project, err := fs.Sub(testdata, "testdata/project")
	rig.Must(t, err)
	rig.Must(t, os.CopyFS(w.Workspace, project))
	w.Host("git init -q . 2>/dev/null; git add .; git commit -qm first")

	w.Run("--", "make", "-s", "-j2", "check").OK().Quiet().Prints("ok file\nok child process\nok Unix socket\nok TCP\n")
	if sum := w.Host("printf 123456789 | ./crc"); sum != "cbf43926\n" {
		t.Errorf("what was built prints %q", sum)
	}
	w.Sh("sed -i s/0xedb88320/0xedb88321/ crc.c; make -s check").Exits(2).Shows("FAILED file\n")
}

func TestEverydayCommands(t *testing.T) {
	// Each script runs on the host, in a repository with one commit.
	for name, c := range map[string]struct{ script, prints string }{
		"streams":     {`echo in | airlock -c 'cat; cat /dev/null >/dev/stderr; exit 7' || echo $?`, "in\n7\n"},
		"timeout":     {`airlock --timeout 1s -- sleep 600 2>/dev/null || echo $?`, "124\n"},
		"names":       {`airlock -c 'whoami; id -gn'`, "user\nuser\n"},
		"writes":      {`airlock -c 'probe write new; probe write /tmp/new; probe write ~/new; probe write .git/config'; ls`, "ok\nok\nEROFS\nEROFS\nfile\nnew\n"},
		"secrets":     {`mkdir -p ~/.aws; : >~/.aws/credentials; : >.env; airlock --hide .env -c 'probe read ~/.aws/credentials; probe read .env; probe read file'`, "EACCES\nEACCES\nok\n"},
		"git":         {`echo more >>file; airlock -- git status --short; airlock --git commit -- git commit -qam second; git log --format=%s`, " M file\nsecond\nfirst\n"},
		"subfolder":   {`mkdir sub; cd sub; airlock -c 'probe mkdir .git; probe remove .git; test -e .git || git log --format=%s'; ls -A`, "EEXIST\nEBUSY\nfirst\n"},
		"linked .git": {`mv .git store; ln -s store .git; airlock -c 'probe remove .git; probe write .git/config; git log --format=%s'`, "EBUSY\nEROFS\nfirst\n"},
		"ssh":         {`airlock -- ssh -TG example.com | grep '^user '`, "user user\n"},
		"strict":      {`airlock --profile strict -c "cat file; test -e $OUTSIDE || echo unseen"`, "text\nunseen\n"},
		"explain":     {`airlock --explain -- probe write "$OUTSIDE/new" 2>&1 | grep -qF -- "--write" && echo told`, "told\n"},
		"files":       {`echo new | airlock write made; airlock read made; airlock rm made; ls`, "new\nfile\n"},
		"stays up":    {`airlock start box; airlock exec box -c 'echo kept >/tmp/f'; airlock exec box -- cat /tmp/f; airlock stop box; airlock list`, "kept\n"},
		"runtime dir": {`airlock -c 'probe write "$XDG_RUNTIME_DIR/new"'; probe read "$XDG_RUNTIME_DIR/new"`, "ok\nENOENT\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := session(t)
			w.Host("git init -q . 2>/dev/null; echo text >file; git add .; git commit -qm first")
			w.Finish(w.Program("sh", "-ec", c.script)).OK().Prints(c.prints).Quiet()
		})
	}
}

func TestTerminal(t *testing.T) {
	cmd := session(t).Cmd("-c", `read line; echo "got $line" >/dev/tty`)
	terminal, err := pty.Start(cmd)
	rig.Must(t, err)
	defer terminal.Close()
	_, err = terminal.WriteString("this\r")
	rig.Must(t, err)
	screen, _ := io.ReadAll(terminal) // A terminal ends with EIO.
	if err := cmd.Wait(); err != nil || !strings.HasSuffix(string(screen), "got this\r\n") {
		t.Errorf("%v; the screen shows %q", err, screen)
	}
}

func TestProxy(t *testing.T) {
	w := session(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "hello") }))
	defer server.Close()
	address := server.Listener.Addr().(*net.TCPAddr)
	w.Sh("probe tcp " + strconv.Itoa(address.Port)).OK().Prints("ECONNREFUSED\n")
	// Loopback is the sandbox's own unless a client is told to ask the proxy.
	fetch := "curl -fsS --noproxy '' " + server.URL
	w.Sh(fetch, "--allow-host", address.String()).OK().Prints("hello\n")
	w.Sh(fetch, "--allow-host", "example.com").Exits(22).Says("403")
	w.Sh("curl -fsS --noproxy '*' "+server.URL, "--allow-host", address.String()).OK().Prints("hello\n")
	w.Sh("getent ahostsv4 unlisted.test", "--allow-host", address.String()).Exits(2).Says("--allow-host unlisted.test")
}

func TestSecret(t *testing.T) {
	w := session(t)
	const value = "ghp_only-the-server-knows-this"
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintln(w, r.Header.Get("Token") == value, r.Header.Get("Token"))
	}))
	config, authority := rig.Certify(t, "127.0.0.1")
	server.TLS = config
	server.StartTLS()
	defer server.Close()
	w.Env = append(w.Env, "TOKEN="+value, "SSL_CERT_FILE="+w.Write(w.Outside+"/roots.pem", authority))
	w.Sh(`curl -fsS -H "Token: $TOKEN" `+server.URL+" | cut -c-16", "--secret", "TOKEN@"+server.Listener.Addr().String()).OK().Prints("true ghp_airlock\n")
}
