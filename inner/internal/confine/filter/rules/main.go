//go:build ignore

// This program writes pieces_generated.go, for `go generate`.
package main

import (
	"log"
	"os"

	"github.com/airlock/airlock/inner/internal/confine/filter/rules"
)

func main() {
	text, err := rules.Source()
	if err == nil {
		err = os.WriteFile("pieces_generated.go", text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
