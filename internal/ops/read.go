package ops

import (
	"context"
	"errors"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/turn"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Part is what to read of an agent.
type Part int

// The parts. Once an agent has ended, the first two are what was kept of its output.
const (
	Scrollback Part = iota // with the screen
	Screen
	Reply // of one turn, from its transcript
	Turns // the last prompts with their replies
)

// ReadRequest asks for an agent's text.
type ReadRequest struct {
	Host string
	Name string
	Part Part
	Turn int // for Reply: which one, or 0 for the latest
	Last int // for Turns: how many
}

// Text is what was read.
type Text struct {
	Name  string          `json:"name"`
	Text  string          `json:"text"`
	Turns []turn.Exchange `json:"turns,omitzero"`
}

// Read works on an agent that has ended too.
func (o *Ops) Read(ctx context.Context, c caller.Caller, req ReadRequest) (Text, error) {
	if elsewhere(c, req.Host) {
		return forward[Text](ctx, o, c, req.Host, readVerb, req)
	}
	looker := o.looker(c)
	look, err := looker.Refresh(ctx, req.Name, state.Options{Screen: req.Part == Screen, Relocate: req.Part == Reply || req.Part == Turns})
	if err != nil {
		return Text{}, err
	}
	read := Text{Name: req.Name}
	switch _, unreachable := look.Pane(); {
	case req.Part == Reply:
		read.Text, err = turn.ReadReply(ctx, looker, look, req.Turn)
	case req.Part == Turns:
		read.Turns, err = turn.ReadExchanges(ctx, looker, look, req.Last)
		read.Text = turn.Conversation(read.Turns)
	case req.Part == Screen && unreachable == nil:
		read.Text = look.Observation.CLI.Screen.Text
	default:
		read.Text, err = o.scrollback(ctx, c, look)
	}
	return read, err
}

func (o *Ops) scrollback(ctx context.Context, c caller.Caller, look *state.Look) (string, error) {
	if look.State.Over() {
		kept := o.store.Output(look.Name)
		if kept == "" {
			return "", look.Fault(fault.NotRunning, "%s is not running (%s), and its screen was not kept", look.Name, look.Summary())
		}
		return engine.ParseScreen(kept).Text, nil
	}
	pane, err := look.RecordedPane()
	if err != nil {
		return "", err
	}
	history, err := c.Tmux().History(ctx, pane)
	if errors.Is(err, tmuxlaunch.ErrPaneGone) {
		return "", look.Fault(fault.NotRunning, "%s has just ended", look.Name)
	}
	return engine.ParseScreen(history).Text, err
}
