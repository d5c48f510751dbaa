package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// WaitRequest asks to be told when an agent is in a state.
type WaitRequest struct {
	Host string
	Name string
	For  string // idle if empty
}

// StateNames lists the states that can be waited for.
func StateNames() []string {
	var names []string
	for _, s := range membrane.States {
		names = append(names, string(s))
	}
	return names
}

// Wait returns when the agent is in that state. Being blocked, or having ended, is an error otherwise.
func (o *Ops) Wait(ctx context.Context, c caller.Caller, req WaitRequest) (agent.Status, error) {
	if elsewhere(c, req.Host) {
		return forward[agent.Status](ctx, o, c, req.Host, waitVerb, req)
	}
	want := cmp.Or(membrane.State(strings.ToLower(req.For)), membrane.Idle)
	if !slices.Contains(membrane.States, want) {
		return agent.Status{}, fault.New(fault.Usage, "--for: %q is not a state; there are %s", want, strings.Join(StateNames(), ", "))
	}
	var idle state.IdleDebounce
	var warning sync.Once
	look, err := o.looker(c).Follow(ctx, req.Name, state.Watch{Pace: state.Patient}, func(look *state.Look) (bool, error) {
		idle = idle.Next(look.State, look.LastWrite(), time.Now())
		switch {
		case look.State == want && (want != membrane.Idle || idle.AtRest):
			return true, nil
		case look.State.Over():
			return true, look.NotRunning()
		case look.State == membrane.Blocked:
			return true, look.AtDialog()
		case look.Observation.CLI.Traits.Ruleless() && !want.Over() && want != membrane.Unknown:
			warning.Do(func() {
				notes.Tellf(ctx, "%s has no state rules, so %s is never %s, and this waits until it ends", look.Provider, req.Name, want)
			})
		}
		o.providers.Trim(ctx)
		return false, nil
	})
	if look == nil {
		return agent.Status{}, err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = look.TimedOut("")
	}
	return look.Status, err
}
