package ops

import (
	"context"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/tmuxlaunch"
)

// AttachRequest asks for an agent to be shown on the caller's terminal.
type AttachRequest struct {
	Host         string
	Name         string
	JustLaunched bool // by this caller, so that a quick failure is one at start
}

// Attachment is what the caller runs on its terminal. It has neither if the agent has finished already.
type Attachment struct {
	Client *tmuxlaunch.Attachment // call [Ops.Detached] when it returns, unless it only switches
	Remote *RemoteSession
}

// Attach needs a terminal that somebody is at.
func (o *Ops) Attach(ctx context.Context, c caller.Caller, req AttachRequest) (Attachment, error) {
	if elsewhere(c, req.Host) {
		session := RemoteSession{Session: newSession(ctx, o, c, req.Host, attachVerb, req)}.onTerminal(c)
		return Attachment{Remote: &session}, nil
	}
	look, err := o.looker(c).Refresh(ctx, req.Name, state.Options{})
	switch {
	case err != nil:
		return Attachment{}, err
	case look.State.Over() && req.JustLaunched:
		return Attachment{}, o.failureOf(ctx, look, req)
	case look.State.Over():
		return Attachment{}, look.NotRunning()
	case !c.Terminal.Input && !c.Tmux().Inside(), unwatched(ctx, c):
		return Attachment{}, fault.New(fault.Usage, "attach needs a terminal that somebody is at; `spawn read %s` prints the screen", req.Name)
	}
	pane, err := look.RecordedPane()
	if err != nil {
		return Attachment{}, err
	}
	return Attachment{Client: new(c.Tmux().Attachment(pane))}, nil
}

// Detached reports whether the caller is back because the agent has ended. The error is the agent's own failure, with its last output.
func (o *Ops) Detached(ctx context.Context, c caller.Caller, req AttachRequest) (ended bool, failure error) {
	look, _ := o.looker(c).Refresh(ctx, req.Name, state.Options{}) // one that has been removed meanwhile has no failure to tell of
	if look == nil || !look.State.Over() {
		return false, nil
	}
	return true, o.failureOf(ctx, look, req)
}

func (o *Ops) failureOf(ctx context.Context, look *state.Look, req AttachRequest) error {
	if !look.Failed() {
		return nil
	}
	if req.JustLaunched && look.Age < readyTimeout {
		o.markFailedAtStart(ctx, look.Name, look.Record.Run.Mark)
	}
	return look.Died(o.store.Output(look.Name))
}
