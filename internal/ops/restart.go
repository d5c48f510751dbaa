package ops

import (
	"context"
	"fmt"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/turn"
)

// RestartRequest asks for agents to be resumed in new processes, with any new flags over the old.
type RestartRequest struct {
	Host  string
	Names []string
	RunOptions
}

// Restart returns the agents for which it worked, beside the errors of the others.
func (o *Ops) Restart(ctx context.Context, c caller.Caller, req RestartRequest) ([]agent.Status, error) {
	if elsewhere(c, req.Host) {
		return forward[[]agent.Status](ctx, o, c, req.Host, restartVerb, req)
	}
	flags, err := o.settings(c, req.Flags)
	if err != nil {
		return nil, err
	}
	l := o.newLauncher(c, o.identify(ctx, c), append(commandLine{"restart"}, req.Names...).run(req.RunOptions), req.NoWait)
	return eachOf(req.Names, startingAtOnce(), func(name string) (agent.Status, error) {
		r, err := o.store.Load(name)
		if err != nil {
			return agent.Status{}, err
		}
		request := launch.Request{Kind: launch.Again, Name: name, Flags: flags, Prompt: req.Prompt, Fresh: req.Fresh, Detach: DetachAlways}
		if o.runByUnit(ctx, c, r) {
			return l.restartUnit(ctx, request, r.Unit)
		}
		launched, err := l.restart(ctx, request)
		return launched.Agent, err
	})
}

// restartUnit leaves the launch to the unit, which has the agent's keys. New flags reach it through the record.
func (l launcher) restartUnit(ctx context.Context, req launch.Request, unit string) (agent.Status, error) {
	choice, grant, err := l.review(ctx, req)
	if err != nil {
		return agent.Status{}, err
	}
	release, err := l.ops.store.Reserve(choice.Last, nil)
	if err != nil {
		return agent.Status{}, fmt.Errorf("%s is untouched, since its next record could not be written: %w", req.Name, err)
	}
	release()
	// A caller that gives up from here on must not leave the agent stopped.
	committed := context.WithoutCancel(ctx)
	if _, err := serviceManager(l.caller).Ctl(committed, "stop", unit); err != nil {
		return agent.Status{}, err
	}
	if _, err := l.ops.endRun(committed, l.looker, req.Name); err != nil { // it may be running without its unit
		return agent.Status{}, err
	}
	err = l.ops.store.Update(committed, req.Name, func(r *record.Record) error {
		choice.Amend(r, grant)
		return nil
	})
	if err != nil {
		return agent.Status{}, err
	}
	status, err := l.ops.startUnit(committed, l.caller, req.Name, unit)
	if err == nil && req.Prompt != "" {
		_, err = turn.Send(ctx, l.looker, req.Name, turn.Message{Text: req.Prompt, By: l.who.by, Sender: l.caller.Process()})
	}
	return status, err
}

// review checks a launch that a unit is to make with its own environment, and changes nothing.
func (l launcher) review(ctx context.Context, req launch.Request) (launch.Choice, record.Grant, error) {
	src, err := l.peek(ctx, req)
	if err != nil {
		return launch.Choice{}, record.Grant{}, err
	}
	choice, err := l.planner.Review(ctx, src)
	if err != nil {
		return launch.Choice{}, record.Grant{}, err
	}
	grant, err := l.ops.permit(ctx, l.caller, l.who, choice, l.command)
	return choice, grant, err
}
