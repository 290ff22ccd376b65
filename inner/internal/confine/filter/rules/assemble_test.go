//go:build linux

package rules

import (
	"testing"

	"github.com/elastic/go-seccomp-bpf/arch"
)

func TestDoubtfulRulesDoNotAssemble(t *testing.T) {
	for _, r := range []rule{always(refuse, "muont"), when(refuse, "ioctl", is(1, make([]uint32, 300)...))} {
		if _, err := assemble(arch.X86_64, []rule{r}); err == nil {
			t.Errorf("%s was assembled", r.calls)
		}
	}
}
