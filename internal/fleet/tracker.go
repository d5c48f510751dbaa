package fleet

import (
	"cmp"
	"slices"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/membrane"
)

// Change is an agent's move from one state, or question, to another.
type Change struct {
	From, To agent.Status // From is empty for an agent that is new
	First    bool         // the host had not reported before
}

// Tracker remembers each host's last report.
type Tracker struct{ last map[string][]agent.Status }

// Take returns what a report changes.
func (t *Tracker) Take(r Report) (changes []Change) {
	last, seen := t.last[r.Host]
	before := make(map[string]agent.Status, len(last))
	for _, status := range last {
		before[status.Name] = status
	}
	for _, to := range r.Statuses {
		if from := before[to.Name]; from.State != to.State || from.PID != to.PID || to.State == membrane.Blocked && from.Detail != to.Detail {
			changes = append(changes, Change{From: from, To: to, First: !seen})
		}
	}
	if t.last == nil {
		t.last = map[string][]agent.Status{}
	}
	t.last[r.Host] = r.Statuses
	return changes
}

// All returns every host's agents, those that wait for a person first.
func (t *Tracker) All() (all []agent.Status) {
	for _, statuses := range t.last {
		all = append(all, statuses...)
	}
	rank := func(s agent.Status) int {
		switch {
		case s.State == membrane.Blocked:
			return 0
		case s.Name == "":
			return 1
		case s.State.Over():
			return 3
		}
		return 2
	}
	slices.SortFunc(all, func(a, b agent.Status) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Name, b.Name))
	})
	return all
}
