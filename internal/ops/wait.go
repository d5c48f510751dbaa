package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/turn"
	"github.com/spawn/spawn/membrane"
)

// WaitRequest asks to be told when agents have done all that they were given, or else reach a state, or end one turn.
type WaitRequest struct {
	Host  string
	Names []string
	Any   bool // one of them is enough

	For            string
	Turn           int
	ThroughDialogs bool
}

// StateNames lists the states that can be waited for.
func StateNames() []string {
	var names []string
	for _, s := range membrane.States {
		names = append(names, string(s))
	}
	return names
}

func (r WaitRequest) goal() (turn.Goal, error) {
	goal := turn.Goal{State: membrane.State(strings.ToLower(r.For)), Turn: r.Turn, ThroughDialogs: r.ThroughDialogs}
	switch {
	case goal.State != "" && !slices.Contains(membrane.States, goal.State):
		return goal, fault.New(fault.Usage, "--for: %q is not a state; there are %s", goal.State, strings.Join(StateNames(), ", "))
	case goal.State != "" && goal.Turn != 0:
		return goal, fault.New(fault.Usage, "give --for or --turn, not both")
	case goal.Turn != 0 && len(r.Names) > 1:
		return goal, fault.New(fault.Usage, "--turn takes one name, since each agent numbers its own turns")
	}
	return goal, nil
}

// Wait returns the agents that have reached the goal, beside the errors of those that now never will by
// themselves: one at a dialog, one that has ended, and one whose last turn did not end done.
func (o *Ops) Wait(ctx context.Context, c caller.Caller, req WaitRequest) ([]agent.Status, error) {
	if elsewhere(c, req.Host) {
		return forward[[]agent.Status](ctx, o, c, req.Host, waitVerb, req)
	}
	goal, err := req.goal()
	if err != nil {
		return nil, err
	}
	w := waiting{names: distinct(req.Names), waiters: map[string]*turn.Waiter{}, last: map[string]*state.Look{}}
	for _, name := range w.names {
		if _, err := o.store.Load(name); err != nil {
			return nil, err // now, and not after hours of waiting for the others
		}
		w.waiters[name] = &turn.Waiter{Store: o.store, Goal: goal}
	}
	crowd := state.Crowd{Looker: o.looker(c), PaceOf: func(*state.Look) state.Pace { return state.Patient }}
	for {
		looks, unreadable := crowd.Refresh(ctx, w.names)
		w.take(ctx, looks, unreadable)
		if len(w.names) == 0 || req.Any && len(w.names) < len(w.waiters) {
			return w.result()
		}
		o.providers.Trim(ctx)
		if err := deadline.Sleep(ctx, state.Patient.Tick); err != nil {
			return w.giveUp(err)
		}
	}
}

// waiting is one Wait under way.
type waiting struct {
	outcomes
	names   []string // those still waited for
	waiters map[string]*turn.Waiter
	last    map[string]*state.Look
}

func (w *waiting) take(ctx context.Context, looks []*state.Look, unreadable map[string]error) {
	for name, err := range unreadable {
		w.settle(name, agent.Status{}, err)
	}
	for _, look := range looks {
		waiter, first := w.waiters[look.Name], w.last[look.Name] == nil
		w.last[look.Name] = look
		want := cmp.Or(waiter.Goal.State, membrane.Idle)
		switch done, err := waiter.Take(look, time.Now()); {
		case done && waiter.Goal.Turn != 0:
			look.Turn = &waiter.Turn.Turn
			w.settle(look.Name, look.Status, err)
		case done:
			w.settle(look.Name, look.Status, err)
		case first && look.Observation.CLI.Traits.Ruleless() && !want.Over() && want != membrane.Unknown:
			notes.Tellf(ctx, "%s has no state rules, so unless %s reports its state it is never %s, and this waits until it ends", look.Provider, look.Name, want)
		}
	}
}

func (w *waiting) settle(name string, status agent.Status, err error) {
	w.add(name, status, err)
	w.names = slices.DeleteFunc(w.names, func(other string) bool { return other == name })
}

// giveUp says where each of the rest stood.
func (w *waiting) giveUp(err error) ([]agent.Status, error) {
	if !errors.Is(err, context.DeadlineExceeded) {
		return nil, err
	}
	for _, name := range w.names {
		w.add(name, agent.Status{}, w.last[name].TimedOut(""))
	}
	return w.result()
}
