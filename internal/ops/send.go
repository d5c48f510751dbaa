package ops

import (
	"context"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/turn"
)

// MaxText is the most that one send takes.
const MaxText = turn.MaxText

// SendRequest is a prompt for an agent.
type SendRequest struct {
	Host    string
	Name    string
	Text    string
	Command bool // it is a slash command
	Force   bool // type it even though the state is unknown
	Wait    bool // for the turn that it starts, and its reply
}

// Send delivers a prompt whole and once, and never to a dialog.
func (o *Ops) Send(ctx context.Context, c caller.Caller, req SendRequest) (turn.Receipt, error) {
	if elsewhere(c, req.Host) {
		return forward[turn.Receipt](ctx, o, c, req.Host, sendVerb, req)
	}
	return turn.Send(ctx, o.looker(c), req.Name, turn.Message{Text: req.Text, Command: req.Command, Force: req.Force, Wait: req.Wait})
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
	word := "no"
	if req.Yes {
		word = "yes"
		about := fault.Refusal{Mode: string(r.Mode()), Cell: r.Cell.Path}
		if err := o.requirePerson(ctx, c, "say yes", about, "answer", req.Name, word); err != nil {
			return Answered{}, err
		}
	}
	question, err := turn.Answer(ctx, o.looker(c), req.Name, turn.Choice{Yes: req.Yes, Question: req.Question})
	return Answered{Name: req.Name, Answer: word, Question: question}, err
}
