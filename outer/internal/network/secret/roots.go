package secret

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// Where the roots are inside, with the sandbox's own authority among them.
const (
	BundlePath    = "/dev/airlock-roots.pem"
	JavaStorePath = "/dev/airlock-roots.p12"
	// folderPath has only the authority, for git, which trusts it besides any bundle that its config names.
	folderPath = "/dev/airlock-roots"
)

const (
	// systemBundles are those of Debian, Fedora, openSUSE and Alpine.
	systemBundles = `/etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt
		/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem`
	// bundleVariables name a bundle to one kind of client each.
	bundleVariables = `SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT NODE_EXTRA_CA_CERTS npm_config_cafile
		CARGO_HTTP_CAINFO AWS_CA_BUNDLE DENO_CERT GRPC_DEFAULT_SSL_ROOTS_FILE_PATH`
	// toolSettings may name a bundle too, which those variables outrank.
	toolSettings = `~/.npmrc ~/.config/pip/pip.conf ~/.pip/pip.conf /etc/pip.conf ~/.cargo/config.toml ~/.aws/config`
	maxBundle    = 16 << 20
	usualPEM     = 2 << 10 // room for one certificate
)

// roots are read before any command runs, since one may be able to change their files.
type roots struct {
	// verify are the host's, which vouch for the real servers.
	verify *x509.CertPool
	// inside also has those of each variable and setting that Environ replaces.
	inside []*x509.Certificate
	seen   map[string]bool
}

func readRoots(env environ.List) *roots {
	r := &roots{verify: x509.NewCertPool(), seen: map[string]bool{}}
	if file := env.Get("SSL_CERT_FILE"); file != "" {
		r.read(file)
	} else {
		_ = slices.ContainsFunc(strings.Fields(systemBundles), r.read)
	}
	for _, dir := range filepath.SplitList(env.Get("SSL_CERT_DIR")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			r.read(filepath.Join(dir, entry.Name()))
		}
	}
	for _, root := range r.inside {
		r.verify.AddCert(root)
	}
	for name := range strings.FieldsSeq(bundleVariables + " GIT_SSL_CAINFO") {
		r.read(env.Get(name))
	}
	setting := regexp.MustCompile(`(?m)^\s*(?:cafile|cert|cainfo|ca_bundle)\s*=\s*["']?([/~][^"'\r\n]*)`)
	inHome := func(name string) string {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			return filepath.Join("/", env.Get("HOME"), rest)
		}
		return name
	}
	for name := range strings.FieldsSeq(toolSettings) {
		text, _ := readRegular(inHome(name))
		for _, match := range setting.FindAllSubmatch(text, -1) {
			r.read(inHome(strings.TrimSpace(string(match[1]))))
		}
	}
	_ = slices.ContainsFunc(strings.Fields(systemBundles), r.read) // Java and curl had these, whatever SSL_CERT_FILE says.
	return r
}

// readRegular neither waits for a FIFO nor reads a device.
func readRegular(name string) (content []byte, ok bool) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	content, err = io.ReadAll(io.LimitReader(file, maxBundle))
	return content, err == nil
}

// read adds a file's certificates and nothing else of it, and reports whether it could be read.
func (r *roots) read(name string) bool {
	if r.seen[name] {
		return true
	}
	rest, ok := readRegular(name)
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if r.seen[string(block.Bytes)] {
			continue
		} else if root, err := x509.ParseCertificate(block.Bytes); err == nil {
			r.inside, r.seen[string(block.Bytes)] = append(r.inside, root), true
		}
	}
	r.seen[name] = ok
	return ok
}

// Files returns the content of each file that Environ names.
func (s *Set) Files() (map[string][]byte, error) {
	if s == nil {
		return nil, nil
	}
	trusted := append([]*x509.Certificate{s.authority.certificate}, s.roots.inside...)
	bundle := bytes.NewBuffer(make([]byte, 0, usualPEM*len(trusted)))
	entries := make([]pkcs12.TrustStoreEntry, len(trusted))
	for i, root := range trusted {
		_ = pem.Encode(bundle, &pem.Block{Type: "CERTIFICATE", Bytes: root.Raw})       // A buffer takes all.
		entries[i] = pkcs12.TrustStoreEntry{Cert: root, FriendlyName: strconv.Itoa(i)} // Java keeps one of each name.
	}
	store, err := pkcs12.Passwordless.EncodeTrustStoreEntries(entries, "")
	own := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.authority.certificate.Raw})
	return map[string][]byte{BundlePath: bundle.Bytes(), JavaStorePath: store, folderPath + "/" + s.authority.fileName(): own}, err
}

// Environ returns the NAME=VALUE entries that make clients trust the authority.
// They replace those of the same name in base, the command's environment so far.
func (s *Set) Environ(base environ.List) (entries []string) {
	if s == nil {
		return nil
	}
	for name := range strings.FieldsSeq(bundleVariables) {
		entries = append(entries, name+"="+BundlePath)
	}
	if base.Get("GIT_SSL_CAPATH") == "" {
		entries = append(entries, "GIT_SSL_CAPATH="+folderPath)
	} else {
		entries = append(entries, "GIT_SSL_CAINFO="+BundlePath)
	}
	java := base.Get("JAVA_TOOL_OPTIONS") + " -Djavax.net.ssl.trustStore=" + JavaStorePath + " -Djavax.net.ssl.trustStoreType=PKCS12"
	return append(entries, "JAVA_TOOL_OPTIONS="+strings.TrimSpace(java))
}
