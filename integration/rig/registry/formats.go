//go:build linux

package registry

import (
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"strings"
)

func (r *Registry) goModule(name, text string) {
	module := "example.test/" + name
	versions, mod := "/go/"+module+"/@v/", "module "+module+"\n"
	r.index[versions+"list"], r.index[versions+"v1.0.0.info"], r.index[versions+"v1.0.0.mod"] = "v1.0.0\n", `{"Version": "v1.0.0"}`, mod
	r.packages[versions+"v1.0.0.zip"] = r.zipped(module+"@v1.0.0/", Files{"go.mod": mod, "a.go": "package " + name + "\nconst Text = " + text})
}

func (r *Registry) npmPackage(name, version string, content Files) {
	identity := fmt.Sprintf(`"name": %q, "version": %q`, name, version)
	content["package.json"] = "{" + identity + "}"
	path, tarball := "/npm/"+name+"/-/"+name+"-"+version+".tgz", r.gzipped(r.tarred("package/", content))
	sum := sha512.Sum512([]byte(tarball))
	release := fmt.Sprintf(`{%s, "dist": {"tarball": %q, "shasum": "%x", "integrity": "sha512-%s"}}`,
		identity, r.url+path, sha1.Sum([]byte(tarball)), base64.StdEncoding.EncodeToString(sum[:]))
	r.packages[path], r.index["/npm/"+name+"/"+version] = tarball, release
	r.index["/npm/"+name] = fmt.Sprintf(
		`{"name": %q, "dist-tags": {"latest": %[2]q}, "time": {%[2]q: "2020-01-01T00:00:00.000Z"}, "versions": {%[2]q: %s}}`, name, version, release)
}

func (r *Registry) nodeHeaders(version, text string) {
	folder, file := "/node/v"+version+"/", "node-v"+version+"-headers.tar.gz"
	tarball := r.gzipped(r.tarred("node-v"+version+"/include/node/", Files{
		"common.gypi": "{'target_defaults': {'configurations': {'Release': {}}}}", "config.gypi": "{'variables': {}}", "node.h": "#define TEXT " + text,
	}))
	r.packages[folder+file], r.index[folder+"SHASUMS256.txt"] = tarball, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(tarball)), file)
}

func (r *Registry) wheel(name, text string) {
	file, info := name+"-1.0-py3-none-any.whl", name+"-1.0.dist-info/"
	r.index["/simple/"+name+"/"] = `<!DOCTYPE html><a href="/files/` + file + `">` + file + `</a>`
	r.packages["/files/"+file] = r.zipped("", Files{
		name + ".py": "print(" + text + ")", info + "METADATA": "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
		info + "WHEEL":  "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD": name + ".py,,\n" + info + "METADATA,,\n" + info + "WHEEL,,\n" + info + "RECORD,,\n",
	})
}

func (r *Registry) crate(name, text string) {
	crate := r.gzipped(r.tarred(name+"-1.0.0/", Files{
		"Cargo.toml": "[package]\nname = '" + name + "'\nversion = '1.0.0'\n", "src/lib.rs": "pub const TEXT: &str = " + text + ";",
	}))
	r.packages["/crates/"+name+"/1.0.0/download"] = crate
	r.index["/index/config.json"] = `{"dl": "` + r.url + `/crates"}`
	r.index["/index/"+name[:2]+"/"+name[2:4]+"/"+name] = fmt.Sprintf(
		`{"name": %q, "vers": "1.0.0", "deps": [], "cksum": "%x", "features": {}, "yanked": false}`+"\n", name, sha256.Sum256([]byte(crate)))
}

// mavenArtifact is a parent POM, which Maven fetches without any plugin.
func (r *Registry) mavenArtifact(name, text string) {
	r.packages["/maven/test/"+name+"/1/"+name+"-1.pom"] = `<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>` + name +
		`</artifactId><version>1</version><packaging>pom</packaging><properties><text>` + text + `</text></properties></project>`
}

func (r *Registry) condaChannel() {
	var records []string
	for _, name := range Names {
		identity := fmt.Sprintf(`"name": %q, "version": "1", "build": "0", "build_number": 0, "depends": [], "noarch": "generic", "subdir": "noarch"`, name)
		file, archive := name+"-1-0.conda", r.zipped("", Files{
			"metadata.json":                 `{"conda_pkg_format_version": 2}`,
			"info-" + name + "-1-0.tar.zst": zstdFrame(r.tarred("info/", Files{"index.json": "{" + identity + "}", "files": name + "\n"})),
			"pkg-" + name + "-1-0.tar.zst":  zstdFrame(r.tarred("", Files{name: "genuine " + name + "\n"})),
		})
		r.packages["/conda/noarch/"+file] = archive
		records = append(records, fmt.Sprintf(`%q: {%s, "size": %d, "sha256": "%x"}`, file, identity, len(archive), sha256.Sum256([]byte(archive))))
	}
	r.index["/conda/noarch/repodata.json"] = `{"packages.conda": {` + strings.Join(records, ",") + `}}`
	r.index["/conda/linux-64/repodata.json"], r.index["/conda/linux-aarch64/repodata.json"] = "{}", "{}"
}
