package turn

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// Send gives a message a number and a place in the agent's queue, and delivers it if its turn comes while the sender is there.
// It is delivered whole and once, and never to a dialog. An error says whether it was.
func Send(ctx context.Context, looker state.Looker, name string, m Message) (Receipt, error) {
	s := &sending{courier: courier{looker: looker, name: name}, message: m}
	result, err := s.send(ctx)
	if err != nil {
		return Receipt{}, s.failure(ctx, err)
	}
	receipt := Receipt{Name: name, Result: result}
	if m.Wait {
		receipt.Reply, err = s.awaitReply(ctx)
	}
	if err != nil {
		return Receipt{}, s.failure(ctx, err)
	}
	receipt.Turn = s.turn()
	return receipt, nil
}

// sending is one Send under way.
type sending struct {
	courier
	message Message
}

func (s *sending) send(ctx context.Context) (Result, error) {
	m := s.message
	r, err := s.looker.Store.Load(s.name)
	if err != nil {
		return "", err
	}
	p, err := s.looker.Providers.Get(ctx, r.Settings.Provider)
	if err != nil {
		return "", err
	}
	text, err := m.asText(p.Spec)
	if err != nil {
		return "", err
	}
	s.parcel = parcel{text: text, Prompt: ledger.Prompt{By: m.By, Start: ledger.Start(text), Command: m.Command, Force: m.Force, Sender: m.Sender}}
	showsState := p.HasRules() || r.Run.Said.State != ""
	if err := m.suits(p.Spec, showsState, s.name); err != nil {
		return "", err
	}
	if !showsState {
		return s.typeOnly(ctx, p.Spec.Name)
	}
	look, err := s.looker.Follow(ctx, s.name, state.Watch{Screen: m.Timing == Interrupt}, func(look *state.Look) (bool, error) { return true, m.refusal(look) })
	if err == nil {
		err = s.admit(ctx, look)
	}
	if err != nil {
		return "", orTimedOut(look, err, "; nothing was typed")
	}
	if s.parcel.Unattended() {
		return s.queued(ctx), nil
	}
	if m.Timing == Interrupt {
		if err := s.interrupt(ctx); err != nil {
			return "", err
		}
	}
	return s.attend(ctx)
}

// typeOnly is for an agent that shows no state. It is never busy, and has no turns.
func (s *sending) typeOnly(ctx context.Context, provider string) (Result, error) {
	result, err := s.deliver(ctx)
	if errors.Is(err, errNotNow) {
		return s.sendOnceStarted(ctx)
	} else if err != nil {
		return "", err
	}
	event := journal.Event{Time: time.Now(), Name: s.name, Provider: provider, Kind: journal.Prompted, By: s.message.By, Detail: s.parcel.Start}
	if err := s.looker.Store.Log(event); err != nil {
		notes.Tellf(ctx, "cannot write to the log what was typed to %s: %v", s.name, err)
	}
	return result, nil
}

// sendOnceStarted begins again, since the agent may have reported a state by then.
func (s *sending) sendOnceStarted(ctx context.Context) (Result, error) {
	look, err := s.looker.Follow(ctx, s.name, state.Watch{Pace: state.Eager}, func(look *state.Look) (bool, error) {
		return look.State != membrane.Starting, nil
	})
	if err != nil {
		return "", orTimedOut(look, err, "; nothing was typed")
	}
	return s.send(ctx)
}

// queued ends a send whose prompt is stored.
func (s *sending) queued(ctx context.Context) Result {
	s.looker.Settled(ctx)
	if r, err := s.looker.Store.Load(s.name); err == nil && r.Stalled() {
		notes.Tell(ctx, HeldSentence(r))
	}
	return Queued
}

// attend delivers the prompt when its turn comes, or leaves it in the queue.
func (s *sending) attend(ctx context.Context) (Result, error) {
	for ready := !s.parcel.Announced && s.message.Timing != Interrupt; ; ready = false {
		if !ready {
			if err := s.awaitItsTurn(ctx); err != nil {
				return "", err
			}
		}
		if s.parcel.Unattended() {
			return s.queued(ctx), nil
		}
		result, err := s.deliver(ctx)
		if _, obstructed := errors.AsType[Obstacle](err); obstructed && s.message.Timing == Enqueue && !s.message.stays() {
			notes.Tell(ctx, err.Error())
			if err := s.leave(ctx); err != nil {
				return "", err
			}
			return s.queued(ctx), nil
		}
		if !errors.Is(err, errNotNow) {
			return result, err
		}
	}
}

func (s *sending) awaitItsTurn(ctx context.Context) error {
	id := s.parcel.ID
	look, err := s.looker.Follow(ctx, s.name, state.Watch{Pace: prompt}, func(look *state.Look) (bool, error) {
		books := &look.Record.Ledger
		queued, next := books.Prompt(id), books.Next()
		switch err := s.message.refusal(look); {
		case queued == nil:
			return true, s.taken(look)
		case err != nil:
			return true, err
		case look.Record.Stalled():
			return true, look.Fault(fault.Failed, "%s\nThis prompt was withdrawn; a new send would go first", HeldSentence(look.Record))
		case next != nil && next.ID == id && s.parcel.takesText(look.State):
			return true, nil
		case !queued.Announced && s.message.mustWait(id, look, books):
			err := s.leave(ctx)
			return s.parcel.Unattended(), err
		}
		return false, nil
	})
	return orTimedOut(look, err, "; nothing was typed")
}

// leave is leaveWaiting for a prompt that was admitted to go straight in.
func (s *sending) leave(ctx context.Context) error {
	err := s.looker.Store.UpdateLedger(ctx, s.name, func(l *ledger.Ledger) { s.leaveWaiting(l, s.parcel.ID) })
	if err == nil && !s.message.stays() {
		s.parcel.Sender = proc.ID{}
	}
	return err
}

// taken is the error for a prompt that somebody else has taken out of the queue.
func (s *sending) taken(look *state.Look) error {
	turn, err := s.looker.Store.Turn(look.Record, s.parcel.ID)
	if err != nil {
		return err
	}
	return badTurn(look.Status, turn.Turn)
}

func (s *sending) awaitReply(ctx context.Context) (string, error) {
	ended, look, err := awaitTurn(ctx, s.looker, s.name, Goal{Turn: s.parcel.ID, ThroughDialogs: s.message.ThroughDialogs})
	switch cutShort := ended.Outcome == fate.Interrupted; {
	case cutShort && look.State.Over():
		return "", look.NotRunning()
	case cutShort && look.Record.Run.Mark != s.target.mark:
		return "", restartedMeanwhile(look.Status)
	case err != nil:
		return "", orTimedOut(look, err, "; it has the prompt")
	}
	return Reply(ctx, s.looker, look.Record, ended)
}

// failure withdraws a prompt that is still queued, and adds its fate to the error.
func (s *sending) failure(ctx context.Context, err error) error {
	if id := s.parcel.ID; id != 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), deadline.Overtime/3)
		defer cancel()
		// If this fails, the end of the sender's process withdraws it.
		_ = s.looker.Store.UpdateLedger(ctx, s.name, func(l *ledger.Ledger) { l.Withdraw(id, s.message.By, firstLine(err), time.Now()) })
		s.looker.Settled(ctx)
	}
	failure := fault.Of(err)
	failure.Turn = s.turn()
	dropped := failure.Turn != nil && failure.Turn.Outcome == fate.Dropped
	failure.Delivered = new(s.reached == entered && !dropped)
	return failure
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// turn returns the prompt's as it stands, or nil if it has none.
func (s *sending) turn() *fate.Turn {
	if s.parcel.ID == 0 {
		return nil
	}
	r, err := s.looker.Store.Load(s.name)
	if err != nil {
		return nil
	}
	turn, err := s.looker.Store.Turn(r, s.parcel.ID)
	if err != nil {
		return nil
	}
	return &turn.Turn
}

// orTimedOut says where things stood, if err is that the time ran out.
func orTimedOut(look *state.Look, err error, consequence string) error {
	if look != nil && errors.Is(err, context.DeadlineExceeded) {
		return look.TimedOut(consequence)
	}
	return err
}
