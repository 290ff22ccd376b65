//go:build linux

package rules

import (
	"fmt"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
)

// Offsets in struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
)

// rule applies action to each of calls whose arguments pass every test.
type rule struct {
	action seccomp.Action
	calls  []string
	tests  []test
}

// test looks at the low 32 bits of an argument, as the kernel does for an int.
// A 64-bit comparison would be dodged by setting a high bit.
type test struct {
	arg     uint32
	compare bpf.JumpTest
	values  []uint32 // it passes if any of these compares true
	negate  bool
}

func always(action seccomp.Action, calls ...string) rule { return rule{action: action, calls: calls} }

func when(action seccomp.Action, call string, tests ...test) rule {
	return rule{action: action, calls: []string{call}, tests: tests}
}

func anyBit(arg, bits uint32) test { return test{arg, bpf.JumpBitsSet, []uint32{bits}, false} }

func noBit(arg, bits uint32) test { return test{arg, bpf.JumpBitsSet, []uint32{bits}, true} }

func is(arg uint32, values ...uint32) test { return test{arg, bpf.JumpEqual, values, false} }

func isNot(arg uint32, values ...uint32) test { return test{arg, bpf.JumpEqual, values, true} }

// ignoring makes t disregard flags, by listing its values with each combination of them.
func (t test) ignoring(flags uint32) test {
	plain := t.values
	for mix := flags; mix != 0; mix = (mix - 1) & flags {
		for _, value := range plain {
			t.values = append(t.values, value|mix)
		}
	}
	return t
}

var loadNumber = bpf.LoadAbsolute{Off: numberOffset, Size: 4}

// begin checks the architecture, and leaves the call number in the accumulator.
func begin(target *arch.Info) []bpf.Instruction {
	return []bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(target.ID), SkipTrue: 1},
		bpf.RetConstant{Val: uint32(refuse)},
		// x32 shares amd64's architecture and differs by a bit in the number.
		loadNumber,
		bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: uint32(arch.X32.SeccompMask), SkipFalse: 1},
		bpf.RetConstant{Val: uint32(missing)},
	}
}

// assemble returns code that expects the call number in the accumulator, and leaves it there unless a rule applies.
//
// It uses the library's assembler but not its Policy, which lets a foreign
// architecture through and forgets the call number after a failed test.
func assemble(target *arch.Info, rules []rule) (code []bpf.Instruction, _ error) {
	for _, r := range rules {
		more, err := r.assemble(target)
		if err != nil {
			return nil, err
		}
		if code = append(code, more...); len(r.tests) > 0 {
			code = append(code, loadNumber)
		}
	}
	return code, nil
}

// assemble returns code that expects the call number in the accumulator,
// and either returns the action or runs off its end.
func (r rule) assemble(target *arch.Info) ([]bpf.Instruction, error) {
	var numbers []uint32
	for _, call := range r.calls {
		if number, ok := target.SyscallNames[call]; ok {
			numbers = append(numbers, uint32(number))
		} else if _, ok := arch.X86_64.SyscallNames[call]; !ok { // arm64 lacks the older calls; a typo is in neither.
			return nil, fmt.Errorf("unknown system call %q", call)
		}
	}
	if len(numbers) == 0 {
		return nil, nil
	}

	size := len(numbers) + 1
	for _, t := range r.tests {
		size += 1 + len(t.values)
	}
	if size > 255 {
		return nil, fmt.Errorf("the rule for %s needs long jumps, which the assembler gets wrong", r.calls[0])
	}

	p := seccomp.NewProgram()
	end := p.NewLabel()
	test{compare: bpf.JumpEqual, values: numbers}.orJump(&p, end)
	for _, t := range r.tests {
		p.LdLo(t.arg)
		t.orJump(&p, end)
	}
	p.Ret(seccomp.ActionAllow) // Replaced below: Ret would turn errno zero into EPERM.
	p.SetLabel(end)

	piece, err := p.Assemble()
	if err != nil {
		return nil, err
	}
	piece[len(piece)-1] = bpf.RetConstant{Val: uint32(r.action)}
	return piece, nil
}

// orJump goes on if the accumulator passes t, and jumps to failed otherwise.
func (t test) orJump(p *seccomp.Program, failed seccomp.Label) {
	passed := p.NewLabel()
	onMatch, onNone := passed, failed
	if t.negate {
		onMatch, onNone = failed, passed
	}
	last := len(t.values) - 1
	for _, value := range t.values[:last] {
		p.JmpIfTrue(t.compare, value, onMatch)
	}
	p.JmpIf(t.compare, t.values[last], onMatch, onNone)
	p.SetLabel(passed)
}
