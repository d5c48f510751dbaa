package turn

import (
	"strings"
	"testing"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

func TestWhenAWaitIsOver(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	last := func(outcome fate.Outcome) *ledger.Turn {
		return &ledger.Turn{Turn: fate.Turn{ID: 1, Outcome: outcome, Ended: &now}}
	}
	limited := last(fate.Limited)
	limited.ResetsAt = new(now.Add(time.Hour))
	queue := []ledger.Prompt{{ID: 2, Announced: true}}
	const goesOn, succeeds = "(it goes on)", "(it succeeds)"
	for name, c := range map[string]struct {
		goal  Goal
		state membrane.State
		books ledger.Ledger
		want  string
	}{
		"never prompted":            {Goal{}, membrane.Idle, ledger.Ledger{}, succeeds},
		"done":                      {Goal{}, membrane.Idle, ledger.Ledger{Last: last(fate.Done)}, succeeds},
		"unknown":                   {Goal{}, membrane.Idle, ledger.Ledger{Last: last(fate.Unknown)}, "unknown outcome"},
		"between two prompts":       {Goal{}, membrane.Idle, ledger.Ledger{Last: last(fate.Done), Queue: queue}, goesOn},
		"a prompt is announced":     {Goal{}, membrane.Idle, ledger.Ledger{Heralded: now}, goesOn},
		"held":                      {Goal{}, membrane.Idle, ledger.Ledger{Last: last(fate.Failed), Queue: queue}, "is held"},
		"held until a reset":        {Goal{}, membrane.Idle, ledger.Ledger{Last: limited, Queue: queue}, goesOn},
		"limited, and no more":      {Goal{}, membrane.Idle, ledger.Ledger{Last: limited}, "usage limit"},
		"a dialog":                  {Goal{}, membrane.Blocked, ledger.Ledger{}, "at a dialog"},
		"through a dialog":          {Goal{ThroughDialogs: true}, membrane.Blocked, ledger.Ledger{}, goesOn},
		"an end":                    {Goal{}, membrane.Lost, ledger.Ledger{}, "not running"},
		"the state alone":           {Goal{State: membrane.Idle}, membrane.Idle, ledger.Ledger{Last: last(fate.Failed), Queue: queue}, succeeds},
		"a turn, still shown busy":  {Goal{Turn: 1}, membrane.Working, ledger.Ledger{Last: last(fate.Done)}, goesOn},
		"a turn, and then an end":   {Goal{Turn: 1}, membrane.Exited, ledger.Ledger{Last: last(fate.Done)}, succeeds},
		"a turn, and then a dialog": {Goal{Turn: 1}, membrane.Blocked, ledger.Ledger{Last: last(fate.Failed)}, "turn 1 failed"},
		"a turn that is queued":     {Goal{Turn: 2}, membrane.Idle, ledger.Ledger{Last: last(fate.Done), Queue: queue}, goesOn},
		"a turn that is held":       {Goal{Turn: 2}, membrane.Idle, ledger.Ledger{Last: last(fate.Failed), Queue: queue}, "is held"},
	} {
		r := &record.Record{Name: "lab", Ledger: c.books, Settings: cell.Settings{OnLimit: cell.Continue}}
		status := agent.Status{Name: "lab", State: c.state, Queued: c.books.Waiting()}
		if c.books.Last != nil {
			status.Turn = &c.books.Last.Turn
		}
		w := Waiter{Goal: c.goal}
		w.Turn, _ = c.books.Find(c.goal.Turn)
		got := succeeds
		if done, err := w.step(status, r, now.Add(-time.Second), now); err != nil {
			got = err.Error()
		} else if !done {
			got = goesOn
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
