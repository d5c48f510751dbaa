package turn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/tmuxlaunch"
)

// PasteGrace is how long a text that has been pasted gets to be taken, whatever the deadline.
// Giving up sooner would leave it in the box.
const PasteGrace = 2 * transcriptLag

// Send delivers a message whole and once, and never to a dialog.
func Send(ctx context.Context, looker state.Looker, name string, m Message) (Receipt, error) {
	r, err := looker.Store.Load(name)
	if err != nil {
		return Receipt{}, err
	}
	if m.Text, err = m.asText(r.Shell); err != nil {
		return Receipt{}, err
	}
	unlock, err := looker.Store.LockInput(ctx, name)
	if fault.Is(err, fault.Timeout) {
		return Receipt{}, fault.New(fault.Timeout, "timed out behind another send to %s; nothing was typed", name)
	} else if err != nil {
		return Receipt{}, err
	}
	defer unlock()

	c := courier{looker: looker, name: name, message: m}
	current := phase(awaitingInput{message: m})
	for {
		if end, isOver := current.(finished); isOver {
			return Receipt{Name: name, Result: end.result, Reply: end.reply}, nil
		}
		if current.stage() == taken {
			unlock() // others may send while this one waits for its reply
		}
		if current, err = c.advance(ctx, current); err != nil {
			return Receipt{}, err
		}
	}
}

// courier does a delivery's I/O: it feeds sights to the phases, and types their keys.
type courier struct {
	looker  state.Looker
	name    string
	message Message

	target *target // nil until the paste
}

// target is the run that the text has gone to.
type target struct {
	mark     string
	pane     tmuxlaunch.Pane
	reads    bool // the message will show in the transcript
	cursor   transcript.Cursor
	pastedAt time.Time
}

// advance follows the agent until the delivery is at its next stage, and returns that phase.
func (c *courier) advance(ctx context.Context, from phase) (phase, error) {
	current, toType := from, keys{}
	look, err := c.looker.Follow(ctx, c.name, c.watch(from.stage()), func(look *state.Look) (bool, error) {
		s, err := c.sightOf(ctx, look, from.stage())
		if err == nil {
			current, toType, err = current.step(s, time.Now())
		}
		return current.stage() != from.stage(), err
	})
	if look != nil && errors.Is(err, context.DeadlineExceeded) {
		return nil, timedOut(look.Status, from.stage())
	} else if err != nil {
		return nil, err
	}
	return current, c.typeKeys(ctx, look, toType)
}

func (c *courier) watch(at stage) state.Watch {
	switch {
	case at == untyped:
		return state.Watch{Pace: state.Pace{First: state.Eager.First, Last: 500 * time.Millisecond, Tick: state.Patient.Tick}, Screen: true}
	case at != taken:
		return state.Watch{Pace: state.Eager, Screen: true, AtLeastUntil: c.target.pastedAt.Add(PasteGrace)}
	case c.target.reads:
		return state.Watch{Pace: state.Patient}
	}
	// No file will announce the end.
	return state.Watch{Pace: state.Pace{First: state.Patient.First, Last: 200 * time.Millisecond, Tick: state.Patient.Tick}}
}

func (c *courier) sightOf(ctx context.Context, look *state.Look, at stage) (sight, error) {
	if c.target != nil && look.Record.Run.Mark != c.target.mark {
		return sight{}, restartedMeanwhile(look.Status)
	}
	cli := look.Observation.CLI
	s := sight{Status: look.Status, traits: cli.Traits, screen: cli.Screen.Text, lastWrite: look.LastWrite()}
	_, s.unreachable = look.Pane()
	if look.Membrane != nil {
		s.draft, s.boxVisible = look.Membrane.Reader().Draft(cli.Screen)
	}
	if at < entered || !c.target.reads {
		return s, nil
	}
	ctx, cancel := deadline.Extend(ctx, deadline.Overtime)
	defer cancel()
	// A look at an agent that has ended loads no membrane, and the end of its transcript still counts.
	p, err := c.looker.Providers.Get(ctx, look.Provider)
	if err == nil {
		s.events, err = c.target.cursor.Read(p.Membrane(ctx), look.Record.Conversation.Transcript)
	}
	return s, err
}

func (c *courier) typeKeys(ctx context.Context, look *state.Look, k keys) error {
	ctx, cancel := deadline.Extend(ctx, deadline.Overtime)
	defer cancel()
	var err error
	if k.paste {
		c.target = &target{
			mark: look.Record.Run.Mark, pane: *look.Record.Run.Pane, pastedAt: time.Now(),
			reads: look.Observation.CLI.Traits.Reads && !c.message.Command, cursor: transcript.AtEnd(look.Record.Conversation.Transcript),
		}
		err = c.looker.Tmux.Paste(ctx, c.target.pane, c.message.Text)
	}
	if k.enter && err == nil {
		err = c.looker.Tmux.Press(ctx, c.target.pane, "Enter")
	}
	return typingError(ctx, look.Status, err)
}

func typingError(ctx context.Context, s agent.Status, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, tmuxlaunch.ErrPaneGone):
		return s.Fault(fault.NotRunning, "cannot type to %s: %v", s.Name, err)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return s.Fault(fault.Timeout, "timed out while typing to %s (%v), so the keys may yet arrive; see `spawn read %[1]s`", s.Name, err)
	}
	return fmt.Errorf("cannot type to %s: %w", s.Name, err)
}

// timedOut says where the text was when the caller's time ran out.
func timedOut(s agent.Status, at stage) error {
	switch at {
	case untyped:
		return s.TimedOut("; nothing was typed")
	case pasted:
		return notSettled(s, fault.Timeout)
	case entered:
		return notTaken(s, fault.Timeout)
	}
	return s.TimedOut("; it has the prompt")
}

func restartedMeanwhile(s agent.Status) error {
	return s.Fault(fault.NotRunning, "%s was restarted meanwhile", s.Name)
}
