package turn

import (
	"context"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// prompt is the pace of a sender, whose caller is waiting on a turn that may be short.
var prompt = state.Pace{First: 20 * time.Millisecond, Last: 500 * time.Millisecond, Tick: 25 * time.Millisecond}

// Goal is what to wait for: a state, or the end of one turn, or with neither the end of all that the agent has been given.
type Goal struct {
	State          membrane.State
	Turn           int
	ThroughDialogs bool
}

// Waiter decides, look by look, whether an agent has reached a goal.
type Waiter struct {
	Store record.Store
	Goal  Goal
	Turn  ledger.Turn // the goal's, at the last look

	idle  state.IdleDebounce
	ended stopwatch
}

// Take returns whether the wait is over. With an error it is, and the goal was not reached.
func (w *Waiter) Take(look *state.Look, now time.Time) (done bool, err error) {
	if w.Goal.Turn != 0 {
		if w.Turn, err = w.Store.Turn(look.Record, w.Goal.Turn); err != nil {
			return true, err
		}
	}
	return w.step(look.Status, look.Record, look.LastWrite(), now)
}

func (w *Waiter) step(s agent.Status, r *record.Record, lastWrite, now time.Time) (done bool, err error) {
	w.idle = w.idle.Next(s.State, lastWrite, now)
	switch g := w.Goal; {
	case g.Turn != 0 && w.Turn.Outcome.Final():
		return w.turnEnded(s, r, now)
	case g.State != "" && g.State == s.State:
		return g.State != membrane.Idle || w.idle.AtRest, nil
	case s.State.Over():
		return true, s.NotRunning()
	case s.State == membrane.Blocked && !g.ThroughDialogs:
		return true, s.AtDialog()
	case g.State != "", !w.idle.AtRest, r.Due() && !r.AwaitsReset():
		return false, nil
	case r.Stalled() && s.Queued > 0:
		return true, s.Fault(fault.Failed, "%s", HeldSentence(r))
	case g.Turn != 0, len(r.Ledger.Queue) > 0:
		return false, nil
	case s.Turn != nil && s.Turn.Outcome.Bad():
		return true, badTurn(s, *s.Turn)
	}
	return true, nil
}

// turnEnded lets the state catch up with the transcript, so that the next command does not find the agent still working.
func (w *Waiter) turnEnded(s agent.Status, r *record.Record, now time.Time) (done bool, err error) {
	w.ended = w.ended.next(true, now)
	justEnded := r.Ledger.Last != nil && r.Ledger.Last.ID == w.Turn.ID && !r.Ledger.InTurn() && now.Sub(*w.Turn.Ended) < time.Minute
	switch {
	case justEnded && s.State == membrane.Working && !w.ended.reached(transcriptLag, now):
		return false, nil
	case w.Turn.Outcome.Bad():
		return true, badTurn(s, w.Turn.Turn)
	}
	return true, nil
}

// awaitTurn returns the goal's turn as it last stood, and the look that showed that.
func awaitTurn(ctx context.Context, looker state.Looker, name string, goal Goal) (ledger.Turn, *state.Look, error) {
	waiter := Waiter{Store: looker.Store, Goal: goal}
	look, err := looker.Follow(ctx, name, state.Watch{Pace: prompt, OnScreen: 100 * time.Millisecond}, func(look *state.Look) (bool, error) {
		looker.Providers.Trim(ctx)
		return waiter.Take(look, time.Now())
	})
	return waiter.Turn, look, err
}

// badTurn is the error for a turn that has not ended done.
func badTurn(s agent.Status, turn fate.Turn) error {
	s.Turn = &turn
	return s.Fault(fault.Failed, "%s's %s", s.Name, turn.Summary())
}

// HeldSentence says why a queue is stalled, and how to go on.
func HeldSentence(r *record.Record) string {
	return fmt.Sprintf("%s's queue is held, since %s\n`spawn queue %[1]s --resume` lets it go on", r.Name, r.Ledger.Last.Summary())
}
