package policy

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tailscale/hujson"
)

func compiledSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../../docs/policy.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func conforms(schema *jsonschema.Schema, text string) error {
	standard, err := hujson.Standardize([]byte(text))
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(standard))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

func TestSchemaDescribesEverySetting(t *testing.T) {
	schema := compiledSchema(t)
	want := slices.Sorted(slices.Values(append(names(Settings()), "$schema", "version", "pins")))
	if got := slices.Sorted(maps.Keys(schema.Properties)); !slices.Equal(got, want) {
		t.Fatalf("the schema has the keys %v, want %v", got, want)
	}
	for _, setting := range Settings() {
		property := schema.Properties[setting.Name]
		if property.Description != setting.Usage {
			t.Errorf("%s is described as %q, want %q", setting.Name, property.Description, setting.Usage)
		}
		if setting.Choices != nil && setting.List {
			property = property.AnyOf[0].Ref // One value, in place of a list.
		}
		if setting.Choices != nil && fmt.Sprint(property.Enum.Values) != fmt.Sprint(setting.Choices) {
			t.Errorf("%s has the choices %v, want %v", setting.Name, property.Enum.Values, setting.Choices)
		}
	}
	for _, path := range []string{"testdata/v1-policy.json", "testdata/v1-pinned.json"} {
		if err := conforms(schema, contents(t, path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestSchemaAgreesWithParser(t *testing.T) {
	values := strings.Fields(`
		null true false [] {} -1 0 1 2 3 1.5 80.0 8e1 65535 65536 2147483648
		"" "true" "0" "1" "2" "3" "080" "65535" "65536" "1.5" "." "-1" "90s" "1h30m" "1d" "-1s" "80:8080" "0:80" "1:2:3"
		"strict" "commit" "host" "none" "any" "Strict" "~" "~/a" "~bob" "a\u0000" "a\u0020b" "A=\n" "=b" "A*"
		"a:/b" "a:b" ":/b" "~:/b" "~bob:/b" "a:b:/c:rw" "a:/b:ro" "a:/b:z" "a:/"
		{"base64":"!"} {"base64":""} {"base64":1} {"base64":"YTov/w==","x":1}
		{"path":"/a","device":"1","inode":"2"} {"path":"a","device":"1","inode":"2"} {"path":"/a","device":1,"inode":"2"}
		{"path":"/a","inode":"2"} {"path":"/a","device":"1","inode":"2","birth":"-3","handle":"0aF0"}
		{"path":"/a","device":"1","inode":"2","handle":"abc"} {"path":"/a","device":"1","inode":"2","x":1}
		{"base64":"YUBiOi//"}`) // A schema cannot look inside base64, so this last text must suit every setting that takes one.
	schema := compiledSchema(t)
	for _, key := range append(slices.Collect(maps.Keys(schema.Properties)), "Hide", "report") {
		for _, value := range values {
			for _, shape := range []string{`{%q: %s}`, `{%q: [%s]}`} {
				text := fmt.Sprintf(shape, key, value)
				if key == "draft" { // No name suits both it and a mount.
					text = strings.Replace(text, "YUBiOi//", "YWJj", 1)
				}
				if key == "allow-registry" || key == "secret" {
					text = strings.NewReplacer(`"host"`, `"npm"`, `"a:b"`, `"A@b,c"`, `"a:/"`, `"A@b,"`).Replace(text)
				}
				parserErr, schemaErr := new(Policy).Merge("p.json", []byte(text)), conforms(schema, text)
				if (parserErr == nil) != (schemaErr == nil) {
					t.Errorf("%s: the parser says %v, the schema says %v", text, parserErr, schemaErr)
				}
			}
		}
	}
}
