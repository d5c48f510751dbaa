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
type Tracker struct{ last map[string][]Row }

// Take returns what a report changes.
func (t *Tracker) Take(r Report) (changes []Change) {
	last, seen := t.last[r.Host]
	before := make(map[string]agent.Status, len(last))
	for _, row := range last {
		before[row.Name] = row.Status
	}
	rows := r.Rows()
	for _, row := range rows {
		from, to := before[row.Name], row.Status
		if from.State != to.State || from.PID != to.PID || to.State == membrane.Blocked && from.Detail != to.Detail {
			changes = append(changes, Change{From: from, To: to, First: !seen})
		}
	}
	if t.last == nil {
		t.last = map[string][]Row{}
	}
	t.last[r.Host] = rows
	return changes
}

// All returns every host's agents, those that wait for a person first.
func (t *Tracker) All() (all []Row) {
	for _, rows := range t.last {
		all = append(all, rows...)
	}
	rank := func(s Row) int {
		switch {
		case s.State == membrane.Blocked:
			return 0
		case s.HostDown:
			return 1
		case s.State.Over():
			return 3
		}
		return 2
	}
	slices.SortFunc(all, func(a, b Row) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Name, b.Name))
	})
	return all
}
