package outer

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// entryPoints is where the walk starts: each function, and the types that none of them mentions.
var entryPoints = map[string]any{
	"Attach": Attach, "Clean": Clean, "Command": Command, "Doctor": Doctor, "ExecBwrap": ExecBwrap, "FilesOf": FilesOf,
	"Free": Free, "List": List, "LoadPolicy": LoadPolicy, "Pin": Pin, "Start": Start, "UserPolicyFile": UserPolicyFile,
	"Agents": Agents, "LoadAgent": LoadAgent, "UserPresetFolder": UserPresetFolder,
	"AllDrafts": AllDrafts, "DiscardAll": DiscardAll, "ExitError": ExitError{}, "Workspace": Workspace{},
}

func TestEveryTypeInTheAPICanBeNamed(t *testing.T) {
	api := documentation(t)
	functions, nameable := api.Funcs, map[string]bool{}
	for _, declared := range api.Types {
		functions = append(functions, declared.Funcs...)
		if spec := declared.Decl.Specs[0].(*ast.TypeSpec); spec.Assign.IsValid() {
			nameable[types.ExprString(spec.Type)] = true
		} else {
			nameable["outer."+declared.Name] = true
		}
	}
	for _, function := range functions {
		if entryPoints[function.Name] == nil {
			t.Errorf("entryPoints lacks %s", function.Name)
		}
	}

	seen := map[reflect.Type]bool{}
	var walk func(typ reflect.Type, route string)
	walk = func(typ reflect.Type, route string) {
		if seen[typ] || typ.PkgPath() != "" && !strings.Contains(typ.PkgPath(), "/airlock/") {
			return
		}
		seen[typ] = true
		if typ.PkgPath() != "" && !nameable[typ.String()] {
			t.Errorf("%s has no name in package outer: %s", typ, route)
		}
		for _, part := range mentionedBy(typ) {
			walk(part, route+" > "+part.String())
		}
	}
	for name, value := range entryPoints {
		walk(reflect.TypeOf(value), name)
	}
	if !seen[reflect.TypeFor[DenialKind]()] {
		t.Error("the walk did not get from Command to the fields of a Result")
	}
}

// mentionedBy lists the types that a caller can reach from typ in one step.
func mentionedBy(typ reflect.Type) (parts []reflect.Type) {
	for _, receiver := range []reflect.Type{typ, reflect.PointerTo(typ)} {
		for method := range receiver.Methods() {
			parts = append(parts, method.Type)
		}
	}
	if slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Array, reflect.Chan, reflect.Map}, typ.Kind()) {
		parts = append(parts, typ.Elem())
	}
	if typ.Kind() == reflect.Map {
		parts = append(parts, typ.Key())
	}
	if typ.Kind() == reflect.Func {
		parts = slices.AppendSeq(slices.AppendSeq(parts, typ.Ins()), typ.Outs())
	}
	if typ.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(typ) {
			if field.IsExported() {
				parts = append(parts, field.Type)
			}
		}
	}
	return parts
}

// documentation returns the exported declarations of this package.
func documentation(t *testing.T) *doc.Package {
	names, err := filepath.Glob("*.go")
	if err != nil {
		t.Fatal(err)
	}
	positions, files := token.NewFileSet(), make([]*ast.File, len(names))
	for i, name := range names {
		if files[i], err = parser.ParseFile(positions, name, nil, 0); err != nil {
			t.Fatal(err)
		}
	}
	api, err := doc.NewFromFiles(positions, files, "outer")
	if err != nil {
		t.Fatal(err)
	}
	return api
}
