//go:build linux

package toolcache

import (
	"fmt"
	"sync/atomic"
)

// Progress says how far Seed has come. It may be read while Seed runs.
type Progress struct {
	source  atomic.Pointer[string]
	entries atomic.Int64
}

func (p *Progress) begin(source string) {
	p.entries.Store(0)
	p.source.Store(&source)
}

func (p *Progress) String() string {
	switch source, entries := p.source.Load(), p.entries.Load(); {
	case source == nil:
		return "preparing the private caches"
	case entries == 0:
		return fmt.Sprintf("waiting to prepare the private %s cache", *source)
	default:
		return fmt.Sprintf("preparing the private %s cache: %d entries so far", *source, entries)
	}
}
