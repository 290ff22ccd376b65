// Command generate writes the files that follow from declarations elsewhere:
// the types of package outer, and the schema of a policy file.
// `go generate ./outer` runs it, in the folder outer.
package main

import (
	"log"
	"os"
)

var outputs = map[string]func() ([]byte, error){
	"types_generated.go":         publicTypes,
	"../docs/policy.schema.json": schema,
}

func main() {
	for file, generate := range outputs {
		text, err := generate()
		if err == nil {
			err = os.WriteFile(file, text, 0o644)
		}
		if err != nil {
			log.Fatalf("%s: %v", file, err)
		}
	}
}
