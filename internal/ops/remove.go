package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/internal/worktree"
)

// RemoveRequest asks for agents that are not running to be forgotten. Their transcripts stay with their providers.
type RemoveRequest struct {
	Host  string
	Names []string
}

// Remove returns the agents that it has forgotten, as they were, beside the errors of the others.
func (o *Ops) Remove(ctx context.Context, c caller.Caller, req RemoveRequest) ([]agent.Status, error) {
	if elsewhere(c, req.Host) {
		return forward[[]agent.Status](ctx, o, c, req.Host, removeVerb, req)
	}
	return each(req.Names, func(name string) (agent.Status, error) {
		look, unlock, err := o.refreshLocked(ctx, o.looker(c), name)
		if errors.Is(err, record.ErrDamaged) {
			return o.removeDamaged(ctx, c, name)
		} else if err != nil {
			return agent.Status{}, err
		}
		defer unlock()
		if err := o.release(ctx, c, look); err != nil {
			return agent.Status{}, err
		}
		return look.Status, o.store.Remove(ctx, name)
	})
}

// release returns an error unless nothing would be lost with an agent's record, and removes its worktree.
func (o *Ops) release(ctx context.Context, c caller.Caller, look *state.Look) error {
	switch r := look.Record; {
	case o.hasUnit(ctx, c, r):
		return fmt.Errorf("%s would bring %s back; run `spawn service uninstall %[2]s` first", systemd.Unit(r.Name), r.Name)
	case !look.State.Over():
		return look.Fault(fault.Failed, "%s is running; `spawn stop %[1]s` first", r.Name)
	case r.Run.Process.Alive():
		return look.Fault(fault.Failed, "%s has lost its terminal, and process %d lives on; `spawn stop %[1]s` first", r.Name, r.Run.Process.PID)
	case r.Worktree == nil:
		return nil
	}
	kept, err := worktree.Git{Env: c.Env}.Remove(ctx, look.Record.Worktree)
	if err != nil {
		return fmt.Errorf("%s is kept: %w", look.Name, err)
	}
	notes.Tell(ctx, kept...)
	return nil
}
