package turn

import (
	"context"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// suits returns an error if the provider cannot do what the message asks.
func (m Message) suits(spec membrane.Spec, showsState bool, name string) error {
	switch {
	case m.Wait && !showsState:
		return fault.New(fault.Usage, "%s has no state rules, so --wait cannot tell when %s has finished", spec.Name, name)
	case m.Timing == Steer && !spec.Input.Queues:
		return fault.New(fault.Usage, "%s cannot be steered, since a paste in mid-turn could answer a dialog; send it plainly, or with --interrupt", spec.Name)
	case m.Timing == Interrupt && len(spec.Input.Interrupt) == 0:
		return fault.New(fault.Usage, "spawn does not know how to interrupt %s; do that in `spawn attach %s`", spec.Name, name)
	case m.Command && m.Timing == Steer:
		return fault.New(fault.Usage, "a slash command cannot join a turn; leave out --steer")
	}
	return nil
}

// refusal returns why the message cannot wait for this agent, if it cannot.
func (m Message) refusal(look *state.Look) error {
	if _, err := look.Pane(); err != nil {
		return err
	}
	if look.State == membrane.Blocked && m.Timing != Enqueue && !m.ThroughDialogs {
		return look.AtDialog()
	}
	return nil
}

// admit puts the prompt in the queue. If it has to wait and its sender will not, its text is stored in the same transaction.
func (s *sending) admit(ctx context.Context, look *state.Look) error {
	ctx, cancel := deadline.Extend(ctx, deadline.Overtime)
	defer cancel()
	var admitted ledger.Prompt
	err := s.looker.Store.Update(ctx, s.name, func(r *record.Record) error {
		books := &r.Ledger
		if len(books.Queue) >= ledger.MaxQueue {
			return look.Fault(fault.Failed, "%s has %d prompts queued, which is the limit; see `spawn queue %[1]s`", s.name, ledger.MaxQueue)
		}
		id := books.Add(s.message.place(s.parcel.Prompt, look, books))
		if s.message.mustWait(id, look, books) {
			s.leaveWaiting(books, id)
		}
		admitted = *books.Prompt(id)
		return nil
	})
	if err == nil {
		s.parcel.Prompt = admitted
	}
	return err
}

// place returns the prompt with what it may pass. One that is sent between turns goes whatever becomes of the turn before it.
func (m Message) place(p ledger.Prompt, look *state.Look, books *ledger.Ledger) ledger.Prompt {
	p.Steer = m.Timing == Steer
	p.Blind = m.Force && look.State == membrane.Unknown
	direct := m.Timing == InOrder && (books.Stalled() || len(books.Queue) == 0 && !atWork(look, books))
	p.Ahead = p.Steer || p.Blind || m.Timing == Interrupt || direct
	return p
}

// atWork does not count a turn that is over but for the evidence, which comes within seconds.
func atWork(look *state.Look, books *ledger.Ledger) bool {
	if look.State == membrane.Working && look.Observation.CLI.Reading.State != membrane.Idle {
		return true
	}
	return books.InTurn() && (books.IdleSince.IsZero() || books.AwaitsFirstPrompt() || books.AwaitsSubAgents())
}

// mustWait reports that the prompt is behind real work. A start, a slash command or an interruption is soon over.
func (m Message) mustWait(id int, look *state.Look, books *ledger.Ledger) bool {
	p := books.Prompt(id)
	switch {
	case m.Timing == Interrupt:
		return false
	case look.State == membrane.Blocked:
		return true
	case p.Steer, p.Blind:
		return false
	case m.Timing == Enqueue && (look.State == membrane.Starting || len(books.Open) > 0):
		return true
	}
	return books.Queue[0].ID != id || atWork(look, books) || books.Held() && !p.Ahead
}

func (s *sending) leaveWaiting(books *ledger.Ledger, id int) {
	if p := books.Prompt(id); p != nil && s.message.Timing == InOrder && books.InTurn() {
		p.Ahead = false
	}
	if s.message.stays() {
		books.Announce(id, time.Now())
	} else {
		books.Keep(id, s.parcel.text, time.Now())
	}
}
