package ops

import (
	"context"
	"errors"
	"slices"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
)

// StopRequest asks for agents and their children to be ended.
type StopRequest struct {
	Host  string
	Names []string
	All   bool // every agent that is running, or that restore or a unit would bring back
}

// Stop returns the agents whose processes are gone, beside the errors of the others.
func (o *Ops) Stop(ctx context.Context, c caller.Caller, req StopRequest) ([]agent.Status, error) {
	if elsewhere(c, req.Host) {
		return forward[[]agent.Status](ctx, o, c, req.Host, stopVerb, req)
	}
	records, unreadable := o.store.Some(req.Names)
	if req.All {
		var err error
		if records, unreadable, err = o.store.All(); err != nil {
			return nil, err
		}
	}
	s := &stopping{ops: o, looker: o.actor(ctx, c), all: req.All}
	for name, err := range unreadable {
		status := agent.Status{}
		if errors.Is(err, record.ErrDamaged) {
			status, err = o.stopDamaged(ctx, c, name)
		}
		s.report(name, status, err)
	}
	var plain []string
	var inUnits []*record.Record
	for _, r := range records {
		switch {
		case serviceManager(c).Busy(ctx, r.Unit):
			inUnits = append(inUnits, r)
		case !req.All || state.MayComeBack(r):
			plain = append(plain, r.Name)
		}
	}
	// tmux does one thing at a time, so one batch writes its records while another waits for that.
	const batchSize = 100
	batches := slices.Collect(slices.Chunk(plain, batchSize))
	busy := slices.Concat(parallel.Map(batches, len(batches), func(names []string) []string { return s.stopTogether(ctx, names) })...)
	parallel.Each(len(busy), len(busy), func(i int) {
		status, err := o.stopRun(ctx, s.looker, busy[i])
		s.report(busy[i], status, err)
	})
	parallel.Each(len(inUnits), len(inUnits), func(i int) {
		status, err := o.stopUnit(ctx, c, inUnits[i])
		s.report(inUnits[i].Name, status, err)
	})
	return s.result()
}

// stopping is one Stop under way.
type stopping struct {
	outcomes
	ops    *Ops
	looker state.Looker
	all    bool
}

// report leaves out an agent that was not named, and had nothing to stop.
func (s *stopping) report(name string, status agent.Status, err error) {
	if !s.all || !fault.Is(err, fault.NotRunning) && !fault.Is(err, fault.NoSuchAgent) {
		s.add(name, status, err)
	}
}

// stopTogether returns the names that other commands hold, which must not keep the rest waiting.
func (s *stopping) stopTogether(ctx context.Context, names []string) (busy []string) {
	var locked []string
	for _, name := range names {
		unlock, err := s.ops.store.TryLockName(name)
		if err != nil {
			busy = append(busy, name)
			continue
		}
		defer unlock()
		locked = append(locked, name)
	}
	if len(locked) == 0 {
		return busy
	}
	looks, unreadable, _ := s.looker.RefreshMany(ctx, locked) // only a list of all can fail as a whole
	for name, err := range unreadable {
		s.report(name, agent.Status{}, err)
	}
	for i, outcome := range s.looker.Stop(ctx, looks) {
		status, err := stopResult(looks[i], outcome)
		s.report(looks[i].Name, status, err)
	}
	return busy
}

func stopResult(before *state.Look, outcome state.Outcome) (agent.Status, error) {
	if outcome.Err != nil {
		return before.Status, outcome.Err
	}
	after := outcome.Look.Status
	if before.State.Over() && after.State == before.State && after.Detail == before.Detail && !before.Observation.Process.Alive {
		return after, after.Fault(fault.NotRunning, "%s is not running (%s), so there was nothing to stop", after.Name, after.Summary())
	}
	return after, nil
}

// stopUnit goes through the unit, which would start the agent again, even if it is between two tries.
func (o *Ops) stopUnit(ctx context.Context, c caller.Caller, r *record.Record) (agent.Status, error) {
	if _, err := serviceManager(c).Ctl(ctx, "stop", r.Unit); err != nil {
		return agent.Status{}, err
	}
	return o.endRun(ctx, o.actor(ctx, c), r.Name)
}

// stopRun ends the name's processes, whether or not a unit runs them.
func (o *Ops) stopRun(ctx context.Context, looker state.Looker, name string) (agent.Status, error) {
	look, unlock, err := o.refreshLocked(ctx, looker, name)
	if err != nil {
		return agent.Status{}, err
	}
	defer unlock()
	return stopResult(look, looker.Stop(ctx, []*state.Look{look})[0])
}

// endRun is stopRun for an agent that may well have ended already.
func (o *Ops) endRun(ctx context.Context, looker state.Looker, name string) (agent.Status, error) {
	status, err := o.stopRun(ctx, looker, name)
	if fault.Is(err, fault.NotRunning) {
		err = nil
	}
	return status, err
}
