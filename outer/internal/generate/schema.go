package generate

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"text/template"

	"github.com/airlock/airlock/outer/internal/policy"
)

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
