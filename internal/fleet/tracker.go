package fleet

import (
	"cmp"
	"slices"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

// Change is an agent's move from one state, or question, to another, or the end of one of its turns.
type Change struct {
	From, To agent.Status // From is empty for an agent that is new
	First    bool         // the host had not reported before
}

// Moved reports a new state, run or question.
func (c Change) Moved() bool {
	return c.From.State != c.To.State || c.From.PID != c.To.PID || c.To.State == membrane.Blocked && c.From.Detail != c.To.Detail
}

// TurnEnded reports an outcome that the last report did not have. A short turn may begin and end between two.
func (c Change) TurnEnded() bool {
	from, to := c.From.Turn, c.To.Turn
	return to != nil && to.Outcome.Final() && (from == nil || from.ID != to.ID || from.Outcome != to.Outcome)
}

// TurnWentBad is TurnEnded for an outcome other than done.
func (c Change) TurnWentBad() bool { return c.TurnEnded() && c.To.Turn.Outcome.Bad() }

// Summary is the new state, with the turn if that went badly or is all that changed.
func (c Change) Summary() string {
	if c.TurnWentBad() || c.TurnEnded() && !c.Moved() {
		return c.To.Summary() + "; " + plain.Line(c.To.Turn.Summary())
	}
	return c.To.Summary()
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
		change := Change{From: before[row.Name], To: row.Status, First: !seen}
		if change.Moved() || change.TurnEnded() {
			changes = append(changes, change)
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
			return 4
		case s.BadTurn():
			return 2
		}
		return 3
	}
	slices.SortFunc(all, func(a, b Row) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Name, b.Name))
	})
	return all
}
