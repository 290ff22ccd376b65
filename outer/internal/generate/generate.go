// Package generate produces the files that follow from declarations elsewhere:
// the types of package outer, and the schema of a policy file.
package generate

// Files maps each generated file to its content. Paths, and the working folder
// that the functions expect, are those of `go generate ./outer`.
var Files = map[string]func() ([]byte, error){
	"types_generated.go":         publicTypes,
	"../docs/policy.schema.json": schema,
}
