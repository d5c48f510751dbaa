package ops

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/turn"
	"github.com/spawn/spawn/membrane"
)

// QueueRequest asks for an agent's queue, after at most one change to it.
type QueueRequest struct {
	Host string
	Name string

	Resume bool
	Drop   int // the number of a prompt
	Clear  bool
}

// Queue is the prompts that wait for an agent, in the order in which they will go.
type Queue struct {
	Prompts []QueuedPrompt `json:"prompts"`
	Waits   string         `json:"waits"` // for what, if that is not the running turn
}

// QueuedPrompt is one of those.
type QueuedPrompt struct {
	fate.Turn
	Prompt string `json:"prompt"` // its start
	Held   bool   `json:"held"`
}

// Queue works on an agent that is not running too.
func (o *Ops) Queue(ctx context.Context, c caller.Caller, req QueueRequest) (Queue, error) {
	if elsewhere(c, req.Host) {
		return forward[Queue](ctx, o, c, req.Host, queueVerb, req)
	}
	look, err := o.looker(c).Refresh(ctx, req.Name, state.Options{})
	if err == nil && (req.Resume || req.Drop != 0 || req.Clear) {
		look, err = o.changeQueue(ctx, c, req)
	}
	if err != nil {
		return Queue{}, err
	}
	queue := Queue{Prompts: []QueuedPrompt{}, Waits: queueWaits(look)}
	for _, p := range look.Record.Ledger.Queue {
		if p.Waiting() {
			queue.Prompts = append(queue.Prompts, QueuedPrompt{Turn: p.Turn().Turn, Prompt: p.Start, Held: look.Record.Stalled()})
		}
	}
	return queue, nil
}

func (o *Ops) changeQueue(ctx context.Context, c caller.Caller, req QueueRequest) (*state.Look, error) {
	by := o.by(ctx, c)
	var dropped []string
	err := o.store.Update(ctx, req.Name, func(r *record.Record) error {
		err := req.change(r, by, time.Now())
		for _, turn := range r.Ledger.News.Ended {
			dropped = append(dropped, strconv.Itoa(turn.ID))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(dropped) > 0 {
		notes.Tell(ctx, "dropped turn "+strings.Join(dropped, ", "))
	}
	return o.looker(c).Refresh(ctx, req.Name, state.Options{})
}

func (req QueueRequest) change(r *record.Record, by fate.By, now time.Time) error {
	books := &r.Ledger
	switch {
	case req.Resume:
		books.Resume()
	case req.Clear:
		for _, p := range slices.Clone(books.Queue) {
			books.Withdraw(p.ID, by, "the queue was cleared", now)
		}
	case books.Prompt(req.Drop) == nil:
		return fault.New(fault.Failed, "turn %d is not in %s's queue; `spawn queue %[2]s` lists those that are", req.Drop, r.Name)
	case books.Prompt(req.Drop).Typed:
		return fault.New(fault.Failed, "turn %d is being delivered to %s, so it is too late to drop it", req.Drop, r.Name)
	default:
		books.Withdraw(req.Drop, by, "it was dropped from the queue", now)
	}
	return nil
}

func queueWaits(look *state.Look) string {
	r := look.Record
	switch next := r.Ledger.Next(); {
	case look.Queued == 0:
		return ""
	case r.Stalled():
		return turn.HeldSentence(r)
	case look.State.Over():
		return look.NotRunning().Error()
	case look.State == membrane.Blocked:
		return look.AtDialog().Error()
	case r.AwaitsReset():
		return look.Name + "'s " + r.Ledger.Last.Summary() + "\nIt will be told to carry on then"
	case next != nil:
		return next.Obstacle
	}
	return ""
}
