//go:build linux

package rules

import (
	"bytes"
	"fmt"
	"go/format"
	"maps"
	"slices"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
)

// Source returns the text of ../pieces_generated.go.
func Source() ([]byte, error) {
	var text bytes.Buffer
	text.WriteString("// Code generated from ./rules by `go generate`. DO NOT EDIT.\n\n//go:build linux\n\npackage filter\n")
	for _, target := range []struct {
		goarch string
		*arch.Info
	}{{"amd64", arch.X86_64}, {"arm64", arch.AARCH64}} {
		fmt.Fprintf(&text, "\nvar %s = pieces{\n", target.goarch)
		writeCode(&text, "begin", begin(target.Info))
		notified := map[int]string{}
		for _, p := range pieces() {
			code, err := assemble(target.Info, p.rules)
			if err != nil {
				return nil, err
			}
			writeCode(&text, p.name, code)
			for _, r := range p.rules {
				for _, call := range r.calls {
					if number, ok := target.SyscallNames[call]; ok && r.action == notify {
						notified[number] = call
					}
				}
			}
		}
		writeCode(&text, "end", []bpf.Instruction{bpf.RetConstant{Val: uint32(seccomp.ActionAllow)}})
		text.WriteString("names: []string{\n")
		for _, number := range slices.Sorted(maps.Keys(notified)) {
			fmt.Fprintf(&text, "%d: %q,\n", number, notified[number])
		}
		text.WriteString("},\n}\n")
	}
	return format.Source(text.Bytes())
}

func writeCode(text *bytes.Buffer, name string, code []bpf.Instruction) {
	fmt.Fprintf(text, "%s: code{\n", name)
	for _, instruction := range code {
		raw, err := instruction.Assemble()
		if err != nil {
			panic(err) // The library has made it.
		}
		fmt.Fprintf(text, "{Code: %#02x, Jt: %d, Jf: %d, K: %#x}, // %v\n", raw.Op, raw.Jt, raw.Jf, raw.K, instruction)
	}
	text.WriteString("},\n")
}
