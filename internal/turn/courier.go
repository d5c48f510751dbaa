package turn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// PasteGrace is how long a text that has been pasted gets to be taken, whatever the deadline.
// Giving up sooner would leave it in the box.
const PasteGrace = 2 * transcriptLag

// Deliver types the next prompt in an agent's queue, if that has no sender, or settles it if its delivery was cut short.
// It does nothing if the agent is not free.
func Deliver(ctx context.Context, looker state.Looker, look *state.Look) error {
	if !Deliverable(look) {
		return nil
	}
	p := parcel{Prompt: *look.Record.Ledger.Next()}
	text, err := looker.Store.Prompt(look.Name, p.ID)
	switch {
	case p.Withdrawn != "" && err != nil: // its sender had the text
		text = p.Start
	case err != nil:
		return looker.Store.UpdateLedger(ctx, look.Name, func(l *ledger.Ledger) { l.Lose(p.ID, "its text cannot be read: "+err.Error(), time.Now()) })
	}
	p.text = text
	if p.Attempts > 0 {
		p.leftover = text
	}
	c := courier{looker: looker, name: look.Name, parcel: p}
	if _, err := c.deliver(ctx); !errors.Is(err, errNotNow) {
		return err
	}
	return nil
}

// Deliverable reports whether Deliver has something to do.
func Deliverable(look *state.Look) bool {
	next := look.Record.Ledger.Next()
	if _, err := look.Pane(); err != nil || next == nil || !next.Unattended() {
		return false
	}
	return parcel{Prompt: *next}.takesText(look.State) || next.Typed && look.State == membrane.Working
}

// courier does a delivery's I/O: it feeds sights to the phases, types their keys, and keeps the ledger in step.
type courier struct {
	looker state.Looker
	name   string
	parcel parcel // its ID is 0 for an agent that has no turns

	reached stage
	target  *target // nil until the text may be in the box
}

// target is the run that the text has gone to.
type target struct {
	mark string
	at   time.Time
}

// deliver holds the agent's keyboard, and returns once the ledger has what came of that.
func (c *courier) deliver(ctx context.Context) (Result, error) {
	unlock, err := c.looker.Store.LockInput(ctx, c.name)
	if fault.Is(err, fault.Timeout) {
		return "", fault.New(fault.Timeout, "timed out before %s's keyboard was free; nothing was typed", c.name)
	} else if err != nil {
		return "", err
	}
	defer unlock()
	for current := firstPhase(c.parcel); ; {
		if end, isOver := current.(finished); isOver {
			return end.result, c.conclude(ctx, end)
		}
		if current, err = c.advance(ctx, current); err != nil {
			return "", err
		}
	}
}

// advance follows the agent until the delivery has keys to type, or is at its next stage, and returns that phase.
func (c *courier) advance(ctx context.Context, from phase) (phase, error) {
	current, toType := from, keys{}
	look, err := c.looker.Follow(ctx, c.name, c.watch(), func(look *state.Look) (bool, error) {
		s, err := c.sightOf(look, from.stage())
		if err == nil {
			current, toType, err = current.step(s, time.Now())
		}
		return current.stage() != from.stage() || toType != keys{}, err
	})
	if look != nil && errors.Is(err, context.DeadlineExceeded) {
		err = timedOut(look.Status, from.stage())
	}
	if err != nil && look != nil && from.stage() == entered && look.Observation.CLI.Unread != nil {
		err = fmt.Errorf("%w\nIts transcript cannot be read: %s", err, look.Observation.CLI.Unread.Error())
	}
	if err != nil {
		return nil, err
	}
	return current, c.typeKeys(ctx, look, toType)
}

func (c *courier) watch() state.Watch {
	if c.reached == untyped {
		return state.Watch{Pace: state.Pace{First: state.Eager.First, Last: 200 * time.Millisecond, Tick: state.Patient.Tick}, Screen: true}
	}
	return state.Watch{Pace: state.Eager, Screen: true, AtLeastUntil: c.target.at.Add(PasteGrace)}
}

func (c *courier) sightOf(look *state.Look, at stage) (sight, error) {
	queued := look.Record.Ledger.Prompt(c.parcel.ID)
	if at == inDoubt && c.target == nil {
		if queued == nil || !queued.Typed || !queued.Unattended() {
			return sight{}, errNotNow // it was settled while the keyboard was waited for
		}
		c.target = &target{mark: look.Record.Run.Mark, at: time.Now()}
	}
	if c.target != nil && look.Record.Run.Mark != c.target.mark {
		return sight{}, restartedMeanwhile(look.Status)
	}
	cli := look.Observation.CLI
	s := sight{Status: look.Status, traits: cli.Traits, screen: cli.Screen.Text}
	s.written = c.target != nil && queued == nil && !c.cutShort(look)
	_, s.unreachable = look.Pane()
	if look.Membrane != nil {
		s.draft, s.boxVisible = look.Membrane.Reader().Draft(cli.Screen)
	}
	return s, nil
}

// cutShort reports that the prompt left the queue because the agent ended, and not because it was taken.
func (c *courier) cutShort(look *state.Look) bool {
	if c.parcel.ID == 0 {
		return false
	}
	ended, err := c.looker.Store.Turn(look.Record, c.parcel.ID)
	return err == nil && (ended.Outcome == fate.Dropped || ended.Outcome == fate.Unknown && look.State.Over())
}

func (c *courier) typeKeys(ctx context.Context, look *state.Look, k keys) error {
	if k == (keys{}) {
		return nil
	}
	ctx, cancel := deadline.Extend(ctx, deadline.Overtime)
	defer cancel()
	tmux, pane := c.looker.Tmux, *look.Record.Run.Pane
	if k.clear {
		return typingError(ctx, look.Status, tmux.Press(ctx, pane, look.Observation.CLI.Traits.Input.Clear...))
	}
	if k.paste {
		if err := c.startTyping(ctx, look); err != nil {
			return err
		}
		c.reached, c.target = pasted, &target{mark: look.Record.Run.Mark, at: time.Now()}
		if err := tmux.Paste(ctx, pane, c.parcel.text); err != nil {
			return typingError(ctx, look.Status, err)
		}
	}
	if !k.enter {
		return nil
	}
	c.reached = entered
	return typingError(ctx, look.Status, tmux.Press(ctx, pane, "Enter"))
}

// startTyping puts the paste on record before it happens, so that a crash can never lead to a second one made blindly.
func (c *courier) startTyping(ctx context.Context, look *state.Look) error {
	if c.parcel.ID == 0 {
		return nil
	}
	return c.looker.Store.Update(ctx, c.name, func(r *record.Record) error {
		if r.Run.Mark != look.Record.Run.Mark || r.End != nil || !r.Ledger.StartTyping(c.parcel.ID) {
			return errNotNow
		}
		return nil
	})
}

func (c *courier) conclude(ctx context.Context, end finished) error {
	id := c.parcel.ID
	if id == 0 {
		return nil
	}
	ctx, cancel := deadline.Extend(ctx, deadline.Overtime)
	defer cancel()
	return c.looker.Store.UpdateLedger(ctx, c.name, func(l *ledger.Ledger) {
		switch now := time.Now(); {
		case end.result != "":
			l.Taken(id, end.seen, c.target.at)
		case end.doubt:
			l.MayHaveArrived(id, now)
		default:
			l.NeverArrived(id, now)
		}
	})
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
	case pasted:
		return notSettled(s, fault.Timeout)
	case entered:
		return notTaken(s, fault.Timeout)
	}
	return s.TimedOut("; nothing was typed")
}

func restartedMeanwhile(s agent.Status) error {
	return s.Fault(fault.NotRunning, "%s was restarted meanwhile", s.Name)
}
