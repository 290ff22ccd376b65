//go:build ignore

// This program writes the generated files. Its tag keeps it out of `go install ./...`.
package main

import (
	"log"
	"os"

	"github.com/airlock/airlock/outer/internal/generate"
)

func main() {
	for file, content := range generate.Files {
		text, err := content()
		if err == nil {
			err = os.WriteFile(file, text, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", file, err)
		}
	}
}
