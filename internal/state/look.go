// Package state finds the true state of agents. There is no daemon: each caller looks for itself.
//
//	record → observe → Decide(record, observation, now) → commit
//
// [Looker.Look] stops before the commit, and changes nothing. [Looker.Refresh] goes on to put what it has learned on record.
package state

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Looker sees the agents of one state folder, for one caller.
type Looker struct {
	Store     record.Store
	Providers *provider.Registry
	Tmux      tmuxlaunch.Client
	Host      string // the name that the caller knows this machine by; empty if it is the caller's own
}

// Options say how closely to look.
type Options struct {
	Screen bool // capture it even if the state does not need it

	idle idleCache
}

// Look is all that one look at an agent found.
type Look struct {
	agent.Status
	Record      *record.Record // with what the look has learned
	Observation Observation
	Membrane    *provider.Provider // nil if it was not needed, or cannot be loaded
	Unsaved     error              // why Refresh could not put it on record

	stored   *record.Record // as it was read
	decision Decision
}

// Look returns the true state of one agent, and changes nothing.
func (l Looker) Look(ctx context.Context, name string, opts Options) (*Look, error) {
	r, err := l.Store.Load(name)
	if err != nil {
		return nil, err
	}
	return l.lookAtAll(ctx, []*record.Record{r}, opts)[0], nil
}

// lookAtAll makes one call to each tmux server, however many agents it has. The looks are in no order.
func (l Looker) lookAtAll(ctx context.Context, records []*record.Record, opts Options) []*Look {
	var looks []*Look
	byServer := map[proc.ID][]*record.Record{}
	for _, r := range records {
		if o, enough := glance(r); enough {
			looks = append(looks, l.newLook(r, nil, o))
		} else {
			byServer[r.Run.Server] = append(byServer[r.Run.Server], r)
		}
	}
	observed := parallel.Map(slices.Collect(maps.Values(byServer)), workers, func(neighbours []*record.Record) []*Look {
		return l.lookAtServer(ctx, neighbours, opts)
	})
	return append(looks, slices.Concat(observed...)...)
}

// glance is enough for a run whose end is on record, unless that was "lost" and it turns out to be there still.
func glance(r *record.Record) (o Observation, enough bool) {
	if r.End == nil || endIsFinal(*r) {
		return o, r.End != nil
	}
	o.Process.Alive, o.Tmux.ServerAlive = r.Run.Process.Alive(), r.Run.Server.Alive()
	return o, !o.Process.Alive || !o.Tmux.ServerAlive
}

func (l Looker) newLook(stored *record.Record, p *provider.Provider, o Observation) *Look {
	look := &Look{Observation: o, Membrane: p, stored: stored, decision: Decide(*stored, o, time.Now())}
	look.Record = &look.decision.Record
	look.Status = l.Status(look.Record)
	look.State, look.Detail = look.decision.State, look.decision.Detail
	if look.State.Over() {
		look.PID, look.ExitCode = 0, look.Record.End.ExitCode
	}
	return look
}

// Status returns what a record says of its agent, which is all but the state.
func (l Looker) Status(r *record.Record) agent.Status {
	return agent.Status{
		Name: r.Name, Provider: r.Settings.Provider, Dir: r.Dir, PID: r.Run.Process.PID,
		Conversation: r.Conversation.ID, Mode: r.Mode(), Host: l.Host,
	}
}

// Pane returns the pane in which keys would reach the agent, or the reason that there is none.
func (l *Look) Pane() (tmuxlaunch.Pane, error) {
	if l.decision.Typeable {
		return *l.Record.Run.Pane, nil
	}
	if _, err := l.RecordedPane(); err != nil {
		return tmuxlaunch.Pane{}, err
	}
	return tmuxlaunch.Pane{}, l.Fault(fault.Failed, "cannot reach %s: %s", l.Name, l.Detail)
}

// RecordedPane returns the pane of an agent that has not ended, whether or not it would take keys.
func (l *Look) RecordedPane() (tmuxlaunch.Pane, error) {
	switch {
	case l.State.Over():
		return tmuxlaunch.Pane{}, l.NotRunning()
	case l.Record.Run.Pane == nil:
		return tmuxlaunch.Pane{}, l.Fault(fault.Failed, "%s runs in a terminal outside tmux, which spawn cannot reach; `spawn restart %[1]s` moves it to tmux", l.Name)
	}
	return *l.Record.Run.Pane, nil
}
