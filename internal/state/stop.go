package state

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
)

// stopGrace is how long an agent gets to save its work.
const stopGrace = 5 * time.Second

// Stop ends an agent and all that it started, and returns it as it then is. A lost agent
// becomes a stopped one, which restore leaves alone. The caller holds the name's lock.
func (l Looker) Stop(ctx context.Context, look *Look) (*Look, error) {
	if !endIsFinal(*look.Record) {
		// An agent must be stoppable on a full disk too.
		if err := l.announceStop(ctx, look); err != nil {
			notes.Tellf(ctx, "cannot put the stop of %s on record: %v", look.Name, err)
		}
	}
	if err := l.EndProcesses(ctx, look.Record); err != nil {
		return nil, err
	}
	return l.Refresh(ctx, look.Name, Options{})
}

// announceStop also saves the output, since a full-screen CLI clears that as it leaves.
func (l Looker) announceStop(ctx context.Context, look *Look) error {
	var output string
	if pane, err := look.Pane(); err == nil {
		output, _ = l.Tmux.History(ctx, pane) // the stop matters more than its output
	}
	var outputErr error
	err := l.Store.UpdateRun(ctx, look.Name, look.Record.Run.Mark, func(r *record.Record) {
		r.Run.StopAsked = time.Now()
		if output != "" {
			outputErr = l.Store.SaveOutput(r.Name, output)
		}
	})
	return errors.Join(err, outputErr)
}

// EndProcesses ends whatever is left of a run's processes.
func (l Looker) EndProcesses(ctx context.Context, r *record.Record) error {
	if err := proc.EndAll(ctx, stopGrace, []proc.Ending{l.endingOf(r)})[0]; err != nil {
		return fmt.Errorf("cannot stop %s: %w", r.Name, err)
	}
	return nil
}
