//go:build linux

package glob

import (
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/airlock/airlock/shared/fault"
)

const (
	maxWorkers = 8
	batchSize  = 32 << 10
)

// hit is a Match that still knows its folder.
type hit struct {
	place
	pattern     int
	link, whole bool
}

// walk is what the workers share.
type walk struct {
	patterns []Pattern
	program  program
	budget   atomic.Int64 // entries left to read

	mu      sync.Mutex
	changed sync.Cond
	pending []*folder // a stack: going deep first keeps few folders open
	busy    int       // workers that may yet add to pending
}

// worker visits one folder at a time.
type worker struct {
	*walk
	buffer  []byte
	scratch state

	found   []*folder // subfolders of the folder being visited
	hits    []hit
	failure *fault.Error
}

func walkAll(patterns []Pattern, p program, limit int64) ([]hit, error) {
	shared := &walk{patterns: patterns, program: p}
	shared.changed.L = &shared.mu
	shared.budget.Store(limit)

	workers := make([]*worker, min(runtime.GOMAXPROCS(0), maxWorkers))
	for i := range workers {
		workers[i] = &worker{walk: shared, buffer: make([]byte, batchSize)}
	}
	first := workers[0]
	shared.pending = []*folder{{state: first.settle(place{}, p.start(), false)}}

	var running sync.WaitGroup
	for _, w := range workers {
		running.Go(w.run)
	}
	running.Wait()

	for _, w := range workers[1:] {
		first.hits = append(first.hits, w.hits...)
		first.fail(w.failure)
	}
	if shared.exhausted() {
		return nil, fault.New(fault.LimitExceeded, "the globs need more than the limit of %s entries in one walk", grouped(limit)).
			WithHint("start each glob in a smaller folder, or use * in place of **")
	}
	if first.failure != nil {
		return nil, first.failure
	}
	return first.hits, nil
}

func (w *walk) exhausted() bool { return w.budget.Load() < 0 }

func (w *worker) run() {
	for f := w.take(); f != nil; f = w.take() {
		w.visit(f)
		w.finish()
	}
}

// take waits for a folder, and returns nil when no more can come.
func (w *worker) take() *folder {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) == 0 {
		if w.busy == 0 {
			return nil
		}
		w.changed.Wait()
	}
	last := len(w.pending) - 1
	f := w.pending[last]
	w.pending = slices.Delete(w.pending, last, last+1)
	w.busy++
	return f
}

func (w *worker) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, w.found...)
	w.found = w.found[:0]
	w.busy--
	w.changed.Broadcast()
}

// fail keeps the failure that sorts first, so that the outcome does not depend on timing.
func (w *worker) fail(err *fault.Error) {
	if err != nil && (w.failure == nil || err.Message < w.failure.Message) {
		w.failure = err
	}
}

// grouped writes 2000000 as 2,000,000.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
