package ops

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/parallel"
)

// each does the same to several agents, a few at a time. It returns those for which it worked, by name, and the others' errors.
func each(names []string, do func(name string) (agent.Status, error)) ([]agent.Status, error) {
	return eachOf(names, 16, do)
}

// eachOf is each with so many at a time.
func eachOf(names []string, atOnce int, do func(name string) (agent.Status, error)) ([]agent.Status, error) {
	var outcomes outcomes
	names = distinct(names)
	parallel.Each(len(names), atOnce, func(i int) {
		status, err := do(names[i])
		outcomes.add(names[i], status, err)
	})
	return outcomes.result()
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// outcomes gathers what a verb did to each of several agents. It is safe for concurrent use.
type outcomes struct {
	mu     sync.Mutex
	done   []agent.Status
	failed map[string]error
}

func (o *outcomes) add(name string, status agent.Status, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		o.done = append(o.done, status)
		return
	}
	if o.failed == nil {
		o.failed = map[string]error{}
	}
	o.failed[name] = err
}

// result returns the agents for which it worked, and the others' errors, both by name.
func (o *outcomes) result() ([]agent.Status, error) {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(o.failed)) {
		errs = append(errs, o.failed[name])
	}
	done := append([]agent.Status{}, o.done...)
	slices.SortFunc(done, func(a, b agent.Status) int { return cmp.Compare(a.Name, b.Name) })
	return done, errors.Join(errs...)
}
