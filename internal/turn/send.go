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
	"github.com/spawn/spawn/internal/record"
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
	text, err := m.asText(r.Shell)
	if err != nil {
		return "", err
	}
	s.parcel = parcel{text: text, Prompt: ledger.Prompt{By: m.By, Start: ledger.Start(text), Command: m.Command, Force: m.Force, Sender: m.Sender}}
	p, err := s.looker.Providers.Get(ctx, r.Settings.Provider)
	if err != nil {
		return "", err
	}
	if err := m.suits(p.Spec, s.name); err != nil {
		return "", err
	}
	if !p.HasRules() {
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

// suits returns an error if the provider cannot do what the message asks.
func (m Message) suits(spec membrane.Spec, name string) error {
	switch {
	case m.Wait && len(spec.Rules) == 0:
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

// typeOnly is for an agent that shows no state. It is never busy, and has no turns.
func (s *sending) typeOnly(ctx context.Context, provider string) (Result, error) {
	for {
		result, err := s.deliver(ctx)
		if errors.Is(err, errNotNow) {
			look, err := s.looker.Follow(ctx, s.name, state.Watch{Pace: state.Eager}, func(look *state.Look) (bool, error) {
				return look.State != membrane.Starting, nil
			})
			if err != nil {
				return "", orTimedOut(look, err, "; nothing was typed")
			}
			continue
		} else if err != nil {
			return "", err
		}
		event := journal.Event{Time: time.Now(), Name: s.name, Provider: provider, Kind: journal.Prompted, By: s.message.By, Detail: s.parcel.Start}
		if err := s.looker.Store.Log(event); err != nil {
			notes.Tellf(ctx, "cannot write to the log what was typed to %s: %v", s.name, err)
		}
		return result, nil
	}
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

// place returns the prompt with what it may pass. One that is sent to an agent at rest goes whatever becomes of the turn before it.
func (m Message) place(p ledger.Prompt, look *state.Look, books *ledger.Ledger) ledger.Prompt {
	p.Steer = m.Timing == Steer
	p.Blind = m.Force && look.State == membrane.Unknown
	first := len(books.Queue) == 0 || books.Held() && books.Next() == nil
	direct := m.Timing == InOrder && first && !atWork(look, books)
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
		if result, err := s.deliver(ctx); !errors.Is(err, errNotNow) {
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
			err := s.looker.Store.UpdateLedger(ctx, s.name, func(l *ledger.Ledger) { s.leaveWaiting(l, id) })
			if err == nil && !s.message.stays() {
				s.parcel.Sender = proc.ID{}
			}
			return s.parcel.Unattended(), err
		}
		return false, nil
	})
	return orTimedOut(look, err, "; nothing was typed")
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

// AwaitFirst is the rest of a Send that waits, for the prompt that an agent was launched with.
func AwaitFirst(ctx context.Context, looker state.Looker, name string, id int) (Receipt, error) {
	turn, look, err := awaitTurn(ctx, looker, name, Goal{Turn: id})
	receipt := Receipt{Name: name, Result: Submitted, Turn: &turn.Turn}
	switch {
	case err == nil:
		receipt.Reply, err = Reply(ctx, looker, look.Record, turn)
	case look != nil && look.Failed():
		err = look.Died(looker.Store.Output(name))
	}
	if err == nil {
		return receipt, nil
	}
	failure := fault.Of(orTimedOut(look, err, ""))
	failure.Turn, failure.Delivered = receipt.Turn, new(turn.Outcome != fate.Dropped && !turn.Progress.Unseen)
	return Receipt{}, failure
}

// Undelivered returns the error of a prompt that got nowhere.
func Undelivered(err error) error {
	failure := fault.Of(err)
	failure.Delivered = new(false)
	return failure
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
