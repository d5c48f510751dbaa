package turn

import (
	"context"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// interruptTimeout is how long an agent may take to leave its turn. The keys are pressed only once,
// since a second press opens a menu in some CLIs, and quits another.
const interruptTimeout = 15 * time.Second

// interrupt ends the turn that is running, if one is, and returns once the agent has left it.
func (s *sending) interrupt(ctx context.Context) error {
	unlock, err := s.looker.Store.LockInput(ctx, s.name)
	if err != nil {
		return err
	}
	defer unlock()
	var pressed stopwatch
	look, err := s.looker.Follow(ctx, s.name, state.Watch{Pace: state.Eager, Screen: true}, func(look *state.Look) (bool, error) {
		switch _, unreachable := look.Pane(); {
		case unreachable != nil:
			return true, unreachable
		case look.State == membrane.Blocked:
			return true, look.AtDialog()
		case look.State != membrane.Working:
			return look.State != membrane.Starting, nil
		case pressed.reached(interruptTimeout, time.Now()):
			return true, look.Fault(fault.Failed, "%s did not leave its turn, so nothing was typed; see `spawn read %[1]s`", s.name)
		case pressed != stopwatch{}:
			return false, nil
		case look.Record.Ledger.AwaitsSubAgents():
			return true, look.Fault(fault.Failed, "%s's turn waits on its sub-agents, which no key reaches; `spawn restart %[1]s` ends them", s.name)
		case look.Observation.CLI.Reading.State != membrane.Working:
			return false, nil // the turn is about to begin, or to end
		}
		pressed = pressed.next(true, time.Now())
		return false, s.pressInterrupt(ctx, look)
	})
	return orTimedOut(look, err, "; nothing was typed")
}

func (s *sending) pressInterrupt(ctx context.Context, look *state.Look) error {
	cli, books := look.Observation.CLI, look.Record.Ledger
	if draft, _ := look.Membrane.Reader().Draft(cli.Screen); draft != "" {
		return look.Fault(fault.Failed, "%s", draftObstacle(s.name, draft))
	}
	if books.InTurn() {
		s.parcel.leftover = books.Latest().Start
	}
	if err := s.looker.Store.UpdateRun(ctx, s.name, look.Record.Run.Mark, func(r *record.Record) { r.Ledger.Interrupt(s.message.By) }); err != nil {
		return err
	}
	return typingError(ctx, look.Status, s.looker.Tmux.Press(ctx, *look.Record.Run.Pane, cli.Traits.Input.Interrupt...))
}
