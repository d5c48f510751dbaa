// Package parallel does the same work for many items, a few at a time.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Each calls do for each index below n, on at most so many goroutines, and returns when all have.
func Each(n, workers int, do func(i int)) {
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
			do(i)
		}
	}
	var group sync.WaitGroup
	for range min(n, workers) - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
}

// Map is Each with a result for each item, in their order.
func Map[In, Out any](items []In, workers int, do func(In) Out) []Out {
	results := make([]Out, len(items))
	Each(len(items), workers, func(i int) { results[i] = do(items[i]) })
	return results
}
