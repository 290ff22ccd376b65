//go:build linux

package toolchains_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

type files map[string]string

// registry serves the packages alpha and beta to every tool. Each holds the text "genuine NAME".
type registry struct {
	files     files
	downloads atomic.Int32
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	name := request.URL.Path
	content, found := r.files[name]
	if !found {
		http.NotFound(w, request)
		return
	}
	isArchive := strings.HasPrefix(content, "PK") || strings.HasPrefix(content, "\x1f\x8b")
	if isArchive && request.Method == http.MethodGet {
		r.downloads.Add(1)
	}
	if isArchive {
		w.Header().Set("Cache-Control", "max-age=86400")
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = io.WriteString(w, content)
}

func (r *registry) publish(t *testing.T, url string) {
	r.files = files{"/index/config.json": `{"dl": "` + url + `/crates"}`}
	for _, name := range []string{"alpha", "beta"} {
		text := `"genuine ` + name + `"`

		module := "example.test/" + name
		versions, mod := "/go/"+module+"/@v/", "module "+module+"\n"
		r.files[versions+"list"], r.files[versions+"v1.0.0.info"], r.files[versions+"v1.0.0.mod"] = "v1.0.0\n", `{"Version": "v1.0.0"}`, mod
		r.files[versions+"v1.0.0.zip"] = zipped(t, module+"@v1.0.0/", files{"go.mod": mod, "a.go": "package " + name + "\nconst Text = " + text})

		identity := fmt.Sprintf(`"name": %q, "version": "1.0.0"`, name)
		tarball := tarred(t, "package/", files{"package.json": "{" + identity + "}", "index.js": "module.exports = " + text})
		sum := sha512.Sum512([]byte(tarball))
		r.files["/npm/"+name+".tgz"] = tarball
		r.files["/npm/"+name] = fmt.Sprintf(`{"name": %[1]q, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {%[2]s,
			"dist": {"tarball": "%[3]s/npm/%[1]s.tgz", "integrity": "sha512-%[4]s"}}}}`, name, identity, url, base64.StdEncoding.EncodeToString(sum[:]))

		wheel, info := "/files/"+name+"-1.0-py3-none-any.whl", name+"-1.0.dist-info/"
		r.files["/simple/"+name+"/"] = `<!DOCTYPE html><a href="` + wheel + `">` + wheel[len("/files/"):] + `</a>`
		r.files[wheel] = zipped(t, "", files{
			name + ".py": "print(" + text + ")", info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
			info + "WHEEL":  "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			info + "RECORD": name + ".py,,\n" + info + "METADATA,,\n" + info + "WHEEL,,\n" + info + "RECORD,,\n",
		})

		crate := tarred(t, name+"-1.0.0/", files{"Cargo.toml": "[package]\nname = '" + name + "'\nversion = '1.0.0'\n", "src/lib.rs": "pub const TEXT: &str = " + text + ";"})
		r.files["/crates/"+name+"/1.0.0/download"] = crate
		r.files["/index/"+name[:2]+"/"+name[2:4]+"/"+name] = fmt.Sprintf(
			`{"name": %q, "vers": "1.0.0", "deps": [], "cksum": "%x", "features": {}, "yanked": false}`+"\n", name, sha256.Sum256([]byte(crate)))
	}
}

func zipped(t *testing.T, prefix string, content files) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range content {
		entry, err := archive.Create(prefix + name)
		rig.Must(t, err)
		_, err = io.WriteString(entry, text)
		rig.Must(t, err)
	}
	rig.Must(t, archive.Close())
	return out.String()
}

func tarred(t *testing.T, prefix string, content files) string {
	var out bytes.Buffer
	packed := gzip.NewWriter(&out)
	archive := tar.NewWriter(packed)
	for name, text := range content {
		rig.Must(t, archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(text))}))
		_, err := io.WriteString(archive, text)
		rig.Must(t, err)
	}
	rig.Must(t, archive.Close())
	rig.Must(t, packed.Close())
	return out.String()
}
