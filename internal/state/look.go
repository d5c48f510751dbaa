// Package state finds the true state of agents. Each caller looks for itself, and so does the watcher.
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
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Looker sees the agents of one state folder, for one caller.
type Looker struct {
	Store     record.Store
	Providers *provider.Registry
	Tmux      tmuxlaunch.Client
	Env       environ.List // the caller's
	Host      string       // the name that the caller knows this machine by; empty if it is the caller's own
	By        fate.By      // the caller, for a verb that the journal puts down to somebody
	// Settled is called once looks are on record, if they show that the caller can see agents. It may be nil.
	Settled func(context.Context)
}

// Options say how closely to look.
type Options struct {
	Screen bool // capture it even if the state does not need it
	// Relocate searches for the transcript again, since a rewind can go on in a new one and tell nobody.
	Relocate bool
	Ending   bool // the run's process has left its status, and waits for this look before it ends

	idle        idleCache
	withoutTmux bool
}

// Look is all that one look at an agent found.
type Look struct {
	agent.Status
	Record      *record.Record // with what the look has learned
	Observation Observation
	Age         time.Duration      // of its latest run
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

// LookAt is Look for each of these records. The looks are in no order.
func (l Looker) LookAt(ctx context.Context, records []*record.Record) []*Look {
	return l.lookAtAll(ctx, records, Options{})
}

// lookAtAll makes one call to each tmux server, however many agents it has. The looks are in no order.
func (l Looker) lookAtAll(ctx context.Context, records []*record.Record, opts Options) []*Look {
	var looks []*Look
	neighbours := map[proc.ID][]subject{}
	for _, r := range records {
		if o, enough := l.glance(r); enough {
			looks = append(looks, l.newLook(r, nil, o))
		} else {
			lastChance := !o.Process.Alive && r.Ledger.Place.Path != ""
			neighbours[r.Run.Server] = append(neighbours[r.Run.Server], subject{record: r, process: o.Process, relocate: opts.Relocate || lastChance})
		}
	}
	observed := parallel.Map(slices.Collect(maps.Values(neighbours)), workers, func(subjects []subject) []*Look {
		return l.lookAtServer(ctx, subjects, opts)
	})
	return append(looks, slices.Concat(observed...)...)
}

// glance runs neither tmux nor the membrane. That is enough for a run whose end is on record, and is all that a blind caller can do.
func (l Looker) glance(r *record.Record) (o Observation, enough bool) {
	if endIsFinal(*r) && r.End.Cause == "" {
		return o, true
	}
	o.Process = l.observeProcess(r)
	switch {
	case o.Process.Blind != "":
		o.Process = l.withLeftStatus(o.Process, r)
		return o, true
	case r.End == nil || r.End.State == membrane.Lost && o.Process.Alive:
		return o, false
	}
	o.Tmux.ServerAlive = o.Process.visible() && r.Run.Server.Alive()
	return o, true
}

func (l Looker) newLook(stored *record.Record, p *provider.Provider, o Observation) *Look {
	now := time.Now()
	o.Abandoned, o.Stuck = abandoned(stored, o.Process), stuck(stored, o.Process)
	look := &Look{Observation: o, Membrane: p, Age: age(stored.Run, o.Process, now), stored: stored, decision: Decide(*stored, o, now)}
	look.Record = &look.decision.Record
	look.Status = l.Status(look.Record)
	look.State, look.Detail, look.ExitCode = look.decision.State, look.decision.Detail, look.decision.ExitCode
	look.Since = since(look.Record, look.State)
	if dialog := look.Record.Ledger.Dialog; dialog != nil && look.State == membrane.Blocked {
		look.Question = new(dialog.Question)
	}
	if look.State.Over() {
		look.PID = 0
	}
	return look
}

// Orphaned reports that the agent lives on with no pane. It cannot be reached, and its name is free for a launch, which ends it.
func (l *Look) Orphaned() bool { return l.decision.Orphaned }

// Blind returns an error if the caller cannot see whether the agent's process is there, and so must not act on it.
func (l *Look) Blind() error {
	if why := l.Observation.Process.Blind; why != "" && l.Record.End == nil {
		return l.Fault(fault.Failed, "%s is untouched: spawn %s", l.Name, why)
	}
	return nil
}

// Status returns what a record says of its agent, which is all but the state.
func (l Looker) Status(r *record.Record) agent.Status {
	status := agent.Status{
		Name: r.Name, Provider: r.Settings.Provider, Dir: r.Dir, PID: r.Run.Process.PID,
		Conversation: r.Conversation.ID, Mode: r.Mode(), Host: l.Host,
		Since: since(r, membrane.Starting), Queued: r.Ledger.Waiting(),
	}
	if latest := r.Ledger.Latest(); latest != nil {
		status.Turn = new(latest.Turn)
	}
	return status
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
