package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/internal/worktree"
	"github.com/spawn/spawn/membrane"
)

// RemoveRequest asks for agents that are not running to be forgotten. Their transcripts stay with their providers.
type RemoveRequest struct {
	Host  string
	Names []string

	Stop    bool // stop those that are running first
	Discard bool // remove a worktree that holds work, once that is saved under a ref
}

// Remove returns the agents that it has forgotten, as they were, beside the errors of the others.
func (o *Ops) Remove(ctx context.Context, c caller.Caller, req RemoveRequest) ([]agent.Status, error) {
	if elsewhere(c, req.Host) {
		return forward[[]agent.Status](ctx, o, c, req.Host, removeVerb, req)
	}
	by := o.by(ctx, c)
	var notStopped map[string]error
	if req.Stop {
		notStopped = o.stopForRemoval(ctx, c, req.Names)
	}
	return each(req.Names, func(name string) (agent.Status, error) {
		if err := notStopped[name]; err != nil {
			return agent.Status{}, err
		}
		look, unlock, err := o.refreshLocked(ctx, o.looker(c), name)
		switch {
		case errors.Is(err, record.ErrDamaged):
			return o.removeDamaged(ctx, c, name, req.Discard)
		case fault.Is(err, fault.NoSuchAgent) && req.Discard:
			return o.removeForgotten(ctx, c, name, err)
		case err != nil:
			return agent.Status{}, err
		}
		defer unlock()
		if err := o.release(ctx, c, look, req.Discard); err != nil {
			return agent.Status{}, err
		}
		o.looker(c).CloseSeat(ctx, look)
		return look.Status, o.store.Remove(ctx, name, by)
	})
}

// stopForRemoval stops all before any is removed, since one may run in another's worktree. It returns the failures by name.
func (o *Ops) stopForRemoval(ctx context.Context, c caller.Caller, names []string) map[string]error {
	const atOnce = 16
	errs := parallel.Map(names, atOnce, func(name string) error {
		// One that a unit keeps is for the removal to report.
		if r, _ := o.store.Load(name); r != nil && o.hasUnit(ctx, c, r) {
			return nil
		}
		_, err := o.Stop(ctx, c, StopRequest{Names: []string{name}})
		return err
	})
	failures := map[string]error{}
	for i, err := range errs {
		if !fault.Is(err, fault.NotRunning) && !fault.Is(err, fault.NoSuchAgent) {
			failures[names[i]] = err
		}
	}
	return failures
}

// release returns an error unless nothing would be lost with an agent's record, and removes its worktree.
func (o *Ops) release(ctx context.Context, c caller.Caller, look *state.Look, discard bool) error {
	switch r := look.Record; {
	case o.hasUnit(ctx, c, r):
		return fmt.Errorf("%s would bring %s back; run `spawn service uninstall %[2]s` first", systemd.Unit(r.Name), r.Name)
	case look.Blind() != nil:
		return look.Blind()
	case !look.State.Over():
		return look.Fault(fault.Failed, "%s is running; `spawn stop %[1]s` first, or add --stop", r.Name)
	case r.Run.Process.Alive():
		return look.Fault(fault.Failed, "%s has lost its terminal, and process %d lives on; `spawn stop %[1]s` first", r.Name, r.Run.Process.PID)
	case r.Worktree == nil:
		return nil
	}
	return o.removeWorktree(ctx, c, look.Name, look.Record.Worktree, discard)
}

// removeForgotten discards the worktree that an earlier removal kept. With no such worktree it returns noAgent.
func (o *Ops) removeForgotten(ctx context.Context, c caller.Caller, name string, noAgent error) (agent.Status, error) {
	w := worktree.Find(o.store.Dir, name)
	if w == nil {
		return agent.Status{}, noAgent
	}
	return o.unrecorded(ctx, c, name, membrane.Unknown, func() error {
		if o.store.Has(name) {
			return fmt.Errorf("%s was launched meanwhile; see `spawn ls %[1]s`", name)
		}
		return o.removeWorktree(ctx, c, name, w, true)
	})
}

// releaseUnrecorded discards any worktree of a name with no record to go by, or else says that it stays.
func (o *Ops) releaseUnrecorded(ctx context.Context, c caller.Caller, name string, discard bool) error {
	w := worktree.Find(o.store.Dir, name)
	if w == nil {
		return nil
	}
	if discard {
		return o.removeWorktree(ctx, c, name, w, true)
	}
	notes.Tellf(ctx, "kept the worktree %s and the branch %s; `spawn -n %s --worktree` in its project takes them up again, "+
		"and `spawn rm --discard %[3]s` saves the work and removes the worktree", w.Path, w.Branch, name)
	return nil
}

func (o *Ops) removeWorktree(ctx context.Context, c caller.Caller, name string, w *record.Worktree, discard bool) error {
	err := worktree.CheckVacant(o.store, w, o.providers.BuiltInSpecs())
	if err == nil {
		err = worktree.Git{Env: c.Env}.Remove(ctx, w, discard)
	}
	if err != nil {
		return fmt.Errorf("%s is kept: %w", name, err)
	}
	return nil
}
