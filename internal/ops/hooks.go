package ops

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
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

// ConversationChanged is for the agent's own hook, whose JSON is in payload.
func (o *Ops) ConversationChanged(ctx context.Context, c caller.Caller, run Run, payload io.Reader) error {
	var report struct {
		ID         string `json:"session_id"`
		Transcript string `json:"transcript_path"`
		Prompt     string `json:"prompt"`
		Subagent   string `json:"agent_id"`
	}
	if err := json.NewDecoder(payload).Decode(&report); err != nil || report.Subagent != "" {
		return err
	}
	err := o.store.UpdateRun(ctx, run.Name, run.Mark, func(r *record.Record) {
		r.Follow(report.ID)
		if r.Conversation.ID == report.ID && report.Prompt != "" {
			r.Conversation.Used = true
			if filepath.IsAbs(report.Transcript) {
				r.Conversation.Transcript = report.Transcript
			}
			r.Ledger.Herald(time.Now())
		}
	})
	if report.Prompt != "" {
		o.watcher.Ensure(ctx, c)
	}
	if err != nil && !errors.Is(err, record.ErrOtherRun) {
		return errors.Join(err, o.store.LeaveMissed(run.Name, run.Mark))
	}
	return err
}
