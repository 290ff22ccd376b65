package generate

import (
	"bytes"
	"os"
	"testing"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Chdir("../..")
	for file, generate := range Files {
		want, err := generate()
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		if got, err := os.ReadFile(file); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: run `go generate ./outer` (%v)", file, err)
		}
	}
}
