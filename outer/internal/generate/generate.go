// Package generate produces the files that follow from declarations elsewhere:
// the types of package outer, and the schema of a policy file.
package generate

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"text/template"

	"github.com/airlock/airlock/outer/internal/policy"
)

// Files maps each generated file to its content. Paths, and the working folder
// that the functions expect, are those of `go generate ./outer`.
var Files = map[string]func() ([]byte, error){
	"types_generated.go":         publicTypes,
	"../docs/policy.schema.json": schema,
}

//go:embed schema.tmpl
var schemaTemplate string

func schema() ([]byte, error) {
	quote := func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	}
	var text bytes.Buffer
	err := template.Must(template.New("").Funcs(template.FuncMap{"json": quote}).Parse(schemaTemplate)).Execute(&text, policy.Settings())
	return text.Bytes(), err
}
