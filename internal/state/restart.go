package state

import (
	"context"
	"errors"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Seat is where an agent was, for its next run to stay there. It has neither pane if that gets a session of its own.
type Seat struct {
	Reuse  *tmuxlaunch.Pane // it is dead
	Beside *tmuxlaunch.Pane // the shell that ran the agent goes on in it
}

// StopForRestart is Stop for an agent that is to run again in its pane. If it cannot hold the pane, or put
// its intent on record, it leaves the agent untouched. From then on, restore finishes what the caller does not.
func (l Looker) StopForRestart(ctx context.Context, look *Look) (*Look, Seat, error) {
	if err := look.Blind(); err != nil {
		return nil, Seat{}, err
	}
	held, err := l.holdForRestart(ctx, look)
	if err != nil {
		return nil, Seat{}, look.Fault(fault.Failed, "%s is untouched, since it could not be started again: %v", look.Name, err)
	}
	err = l.Store.UpdateRun(ctx, look.Name, look.Record.Run.Mark, func(r *record.Record) {
		r.AskStop(l.By, true, time.Now())
	})
	if err != nil {
		if held {
			err = errors.Join(err, l.Tmux.Release(context.WithoutCancel(ctx), *look.Record.Run.Pane))
		}
		return nil, Seat{}, look.Fault(fault.Failed, "%s is untouched, since its record cannot be written: %v", look.Name, err)
	}
	// A caller that gives up from here on must not leave the agent half stopped.
	ctx = context.WithoutCancel(ctx)
	outcome := l.end(ctx, []*Look{look})[look.Name]
	if outcome.Err != nil || !held {
		return outcome.Look, Seat{}, outcome.Err
	}
	return outcome.Look, l.seatAfter(ctx, look.Record.Run), nil
}

// holdForRestart also proves that tmux answers.
func (l Looker) holdForRestart(ctx context.Context, look *Look) (held bool, err error) {
	tmux := look.Observation.Tmux
	switch {
	case tmux.ServerAlive && tmux.Problem != "":
		return false, errors.New(tmux.Problem)
	case !tmux.View.Found:
		return false, l.Tmux.Answers(ctx)
	}
	panes, err := l.Tmux.Hold(ctx, panesOf([]*Look{look}), false)
	return err == nil && panes[0].Found, err
}

// seatAfter waits for the pane to die with its agent. One that had a shell above the agent may go on.
func (l Looker) seatAfter(ctx context.Context, run record.Run) Seat {
	limit := 300 * time.Millisecond
	if run.Pane.PID == run.Process.PID {
		limit = 5 * time.Second
	}
	switch view := l.awaitDeadPane(ctx, *run.Pane, tmuxlaunch.View{}, limit); {
	case view.Dead:
		return Seat{Reuse: run.Pane}
	case view.Found && !run.OwnsPane() && l.Tmux.Release(ctx, *run.Pane) == nil:
		return Seat{Beside: run.Pane}
	}
	return Seat{}
}

// SeatLeft returns the pane that a restart which was never finished has left on hold, if it is still there. look may be nil.
func (l Looker) SeatLeft(ctx context.Context, look *Look) Seat {
	if look == nil || !look.awaitsRestart() {
		return Seat{}
	}
	return l.seatAfter(ctx, look.Record.Run)
}

// CloseSeat closes that pane, for an agent that is not to run again.
func (l Looker) CloseSeat(ctx context.Context, look *Look) {
	if look.awaitsRestart() {
		l.closePanes(ctx, []*Look{look})
	}
}
