//go:build linux

package survey

import (
	"os"
	"path"
	"strconv"
	"testing"
)

// BenchmarkGuardCredentials surveys a home folder of a usual size.
func BenchmarkGuardCredentials(b *testing.B) {
	home := b.TempDir()
	for _, dir := range []string{"", ".config", ".local/share", ".cache"} {
		for i := range 40 {
			if err := os.MkdirAll(path.Join(home, dir, "tool"+strconv.Itoa(i)), 0o700); err != nil {
				b.Fatal(err)
			}
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		s := newSurveyor(b.Context(), &Scope{homes: []string{home}}, Options{})
		if err := s.guardCredentials(); err != nil {
			b.Fatal(err)
		}
	}
}
