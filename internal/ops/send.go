package ops

import (
	"context"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/turn"
)

// MaxText is the most that one send takes.
const MaxText = turn.MaxText

// CleanText returns a prompt that was read from a file as an agent is to get it.
func CleanText(raw string) (string, error) { return turn.CleanText(raw) }

// SendRequest is a prompt for an agent.
type SendRequest struct {
	Host    string
	Name    string
	Text    string
	Command bool // it is a slash command
	Force   bool // type it even though the state is unknown
	Timing  Timing

	UntilDelivered bool // wait for that, and withdraw the prompt if the context ends first
	Wait           bool // the same, and then wait for its turn's reply
	ThroughDialogs bool // a dialog does not end the waiting
}

// Timing says what a prompt does about a turn that is running.
type Timing = turn.Timing

// The timings, but for the default, which is to wait in the queue.
const (
	Enqueue   = turn.Enqueue
	Steer     = turn.Steer
	Interrupt = turn.Interrupt
)

// Receipt is the outcome of a send or a run.
type Receipt = turn.Receipt

// Send delivers a prompt whole and once, and never to a dialog. If the agent is busy, it queues it.
func (o *Ops) Send(ctx context.Context, c caller.Caller, req SendRequest) (Receipt, error) {
	if elsewhere(c, req.Host) {
		return forward[Receipt](ctx, o, c, req.Host, sendVerb, req)
	}
	return turn.Send(ctx, o.looker(c), req.Name, turn.Message{
		Text: req.Text, Command: req.Command, Force: req.Force, By: o.by(ctx, c), Sender: c.Process(),
		Timing: req.Timing, Stay: req.UntilDelivered, Wait: req.Wait, ThroughDialogs: req.ThroughDialogs,
	})
}

// AnswerRequest answers an agent's permission or trust dialog.
type AnswerRequest struct {
	Host     string
	Name     string
	Yes      bool
	Question string // if not empty, it answers that question and no other
}

// Answered is a dialog that the agent has left.
type Answered struct {
	Name     string `json:"name"`
	Answer   string `json:"answer"`
	Question string `json:"question"`
}

// Sentence is how a command reports it.
func (a Answered) Sentence() string {
	return "answered " + a.Answer + " to " + a.Name + ": " + a.Question
}

// Answer needs a person for a yes, which allows this once. Anybody may say no.
func (o *Ops) Answer(ctx context.Context, c caller.Caller, req AnswerRequest) (Answered, error) {
	if elsewhere(c, req.Host) {
		return forward[Answered](ctx, o, c, req.Host, answerVerb, req)
	}
	r, err := o.store.Load(req.Name)
	if err != nil {
		return Answered{}, err
	}
	choice := turn.Choice{Yes: req.Yes, Question: req.Question}
	if req.Yes {
		about := fault.Refusal{Mode: string(r.Mode()), Cell: r.Cell.Path}
		if err := o.requirePerson(ctx, c, "say yes", about, "answer", req.Name, choice.Word()); err != nil {
			return Answered{}, err
		}
	}
	question, err := turn.Answer(ctx, o.actor(ctx, c), req.Name, choice)
	return Answered{Name: req.Name, Answer: choice.Word(), Question: question}, err
}
