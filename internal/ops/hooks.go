package ops

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/spawn/spawn/internal/bounded"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// These are how a run reports on itself while no spawn command is there to see.

// HookVerb is the hidden command that a run's hooks call.
const HookVerb = launch.HookVerb

// Run names one run of an agent. The mark keeps a late report from touching the next.
type Run struct{ Name, Mark string }

// PaneChanged is for tmux's hooks: the pane has died, or its title has changed.
// After an error the hook closes the pane itself, and the exit code is in the status file.
func (o *Ops) PaneChanged(ctx context.Context, c caller.Caller, run Run) error {
	r, err := o.store.Load(run.Name)
	if err != nil {
		return err
	}
	switch late := r.Run.Mark != run.Mark; {
	case late && reusesPane(r):
		return nil // the first release's hook would close the pane, with the next run in it
	case late:
		return record.ErrOtherRun
	}
	alive := r.Run.Process.Alive()
	if alive {
		_ = c.Tmux().AcknowledgeTitle(ctx, *r.Run.Pane) // before the look, so that a newer title reports again
	}
	look, err := o.looker(c).Refresh(ctx, run.Name, state.Options{})
	switch {
	case err != nil:
		return err
	case alive, look.Unsaved != nil:
		return look.Unsaved
	case look.Observation.Tmux.OtherServer:
		return nil // the first release's hook would close that server's pane of this id
	case look.Record.End == nil && look.Record.Run.Mark == run.Mark:
		return errors.New(look.Sentence())
	case look.Record.End != nil && look.Record.End.Cause == record.Restart:
		return nil // the pane is for the next run
	}
	return c.Tmux().Close(ctx, *r.Run.Pane)
}

func reusesPane(r *record.Record) bool {
	if r.Prior == nil || r.Prior.Run.Pane == nil || r.Run.Pane == nil {
		return false
	}
	return r.Run.Server.Is(r.Prior.Run.Server) && r.Run.Pane.ID == r.Prior.Run.Pane.ID
}

// Exited is for a parent that has waited for the agent, where there is no exec.
func (o *Ops) Exited(ctx context.Context, c caller.Caller, run Run, code int) error {
	if err := o.store.LeaveStatus(run.Name, run.Mark, code); err != nil {
		return err
	}
	_, err := o.looker(c).Refresh(ctx, run.Name, state.Options{Ending: true})
	return err
}

// maxPayload is above a hook's with the longest prompt.
const maxPayload = 16 * bounded.MB

// ConversationChanged is for the agent's own hook, whose JSON is in payload.
func (o *Ops) ConversationChanged(ctx context.Context, c caller.Caller, run Run, payload io.Reader) error {
	report, err := o.readHook(ctx, run, payload)
	if err != nil || report == (membrane.Report{}) {
		return err
	}
	err = o.hear(ctx, run, report)
	switch {
	case errors.Is(err, record.ErrOtherRun):
		return err
	case err != nil:
		return errors.Join(err, o.store.LeaveMissed(run.Name, run.Mark))
	case report.Status != "": // the next may come before anybody else looks
		_, err = o.looker(c).Refresh(ctx, run.Name, state.Options{})
	case report.Prompted:
		o.watcher.Ensure(ctx, c)
	}
	return err
}

// hear puts a hook's report on record. One that comes after its run's end waits for the name's lock,
// since a launch may have read the record already, and would write over it.
func (o *Ops) hear(ctx context.Context, run Run, report membrane.Report) error {
	var ended bool
	err := o.store.UpdateRun(ctx, run.Name, run.Mark, func(r *record.Record) {
		if ended = r.End != nil; !ended {
			r.Hear(report, time.Now())
		}
	})
	if err != nil || !ended {
		return err
	}
	unlock, err := o.store.LockName(ctx, run.Name)
	if err != nil {
		return err
	}
	defer unlock()
	return o.store.UpdateRun(ctx, run.Name, run.Mark, func(r *record.Record) { r.Hear(report, time.Now()) })
}

func (o *Ops) readHook(ctx context.Context, run Run, payload io.Reader) (membrane.Report, error) {
	data, err := io.ReadAll(io.LimitReader(payload, maxPayload))
	if err != nil {
		return membrane.Report{}, err
	}
	r, err := o.store.Load(run.Name)
	var p *provider.Provider
	if err == nil {
		p, err = o.providers.Get(ctx, r.Settings.Provider)
	}
	if err != nil {
		return membrane.Report{}, errors.Join(err, o.store.LeaveMissed(run.Name, run.Mark))
	}
	return p.Spec.Hook.Read(data)
}
