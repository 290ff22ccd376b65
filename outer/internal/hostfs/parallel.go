//go:build linux

package hostfs

import (
	"runtime"
	"sync"
)

// LookAtEach returns what look makes of each item, in order. With many items it uses
// every processor, so look must share nothing between calls, a Reader included.
func LookAtEach[Item, Result any](items []Item, look func(Item) Result) []Result {
	const worthAThread = 32
	results := make([]Result, len(items))
	workers := min(runtime.GOMAXPROCS(0), len(items)/worthAThread+1)
	share := func(worker int) {
		for i := worker; i < len(items); i += workers {
			results[i] = look(items[i])
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { share(worker) })
	}
	share(0)
	others.Wait()
	return results
}
