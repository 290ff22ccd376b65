//go:build linux

package registry

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"io"
	"strings"

	"github.com/airlock/airlock/integration/rig"
)

func (r *Registry) write(to io.Writer, text string) {
	_, err := io.WriteString(to, text)
	rig.Must(r.t, err)
}

func (r *Registry) zipped(prefix string, content Files) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for name, text := range content {
		entry, err := archive.Create(prefix + name)
		rig.Must(r.t, err)
		r.write(entry, text)
	}
	rig.Must(r.t, archive.Close())
	return out.String()
}

func (r *Registry) tarred(prefix string, content Files) string {
	var out strings.Builder
	archive := tar.NewWriter(&out)
	for name, text := range content {
		rig.Must(r.t, archive.WriteHeader(&tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(text))}))
		r.write(archive, text)
	}
	rig.Must(r.t, archive.Close())
	return out.String()
}

func (r *Registry) gzipped(text string) string {
	var out strings.Builder
	packed := gzip.NewWriter(&out)
	r.write(packed, text)
	rig.Must(r.t, packed.Close())
	return out.String()
}

// zstdFrame stores up to 128 KiB as one raw block (RFC 8878), since Go has no encoder.
func zstdFrame(text string) string {
	const header, lastBlock = "\x28\xb5\x2f\xfd\x00\x38", 1
	block := len(text)<<3 | lastBlock
	return header + string([]byte{byte(block), byte(block >> 8), byte(block >> 16)}) + text
}
