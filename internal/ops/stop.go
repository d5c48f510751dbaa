package ops

import (
	"context"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// StopRequest asks for agents and their children to be ended.
type StopRequest struct {
	Host  string
	Names []string
	All   bool // every agent that is running, or that restore or a unit would bring back
}

// Stop returns the agents for which it worked, beside the errors of the others.
func (o *Ops) Stop(ctx context.Context, c caller.Caller, req StopRequest) ([]agent.Status, error) {
	if elsewhere(c, req.Host) {
		return forward[[]agent.Status](ctx, o, c, req.Host, stopVerb, req)
	}
	names := req.Names
	if req.All {
		var err error
		names, err = o.namesWhere(ctx, c, func(look *state.Look) bool {
			return stoppable(look) || look.Failed() && serviceManager(c).Busy(ctx, look.Record.Unit)
		})
		if err != nil {
			return nil, err
		}
	}
	return each(names, func(name string) (agent.Status, error) {
		status, err := o.stop(ctx, c, name)
		if req.All && fault.Is(err, fault.NotRunning) {
			err = nil // it got there by itself
		}
		return status, err
	})
}

func stoppable(look *state.Look) bool { return !look.State.Over() || look.State == membrane.Lost }

func (o *Ops) stop(ctx context.Context, c caller.Caller, name string) (agent.Status, error) {
	r, err := o.store.Load(name)
	if err != nil {
		return agent.Status{}, err
	}
	// A unit that is between two tries would start the agent again.
	viaUnit := serviceManager(c).Busy(ctx, r.Unit)
	if viaUnit {
		if _, err := serviceManager(c).Ctl(ctx, "stop", r.Unit); err != nil {
			return agent.Status{}, err
		}
	}
	status, wasRunning, err := o.stopRun(ctx, o.looker(c), name)
	if err == nil && !wasRunning && !viaUnit {
		err = status.Fault(fault.NotRunning, "%s is not running (%s), so there was nothing to stop", name, status.Summary())
	}
	return status, err
}

// stopRun ends the name's processes, whether or not a unit runs them.
func (o *Ops) stopRun(ctx context.Context, looker state.Looker, name string) (status agent.Status, wasRunning bool, err error) {
	look, unlock, err := o.refreshLocked(ctx, looker, name)
	if err != nil {
		return status, false, err
	}
	defer unlock()
	wasRunning = stoppable(look) || look.Record.Run.Process.Alive()
	stopped, err := looker.Stop(ctx, look)
	if err != nil {
		return look.Status, wasRunning, err
	}
	return stopped.Status, wasRunning, nil
}
