package ledger

import (
	"slices"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/proc"
)

const (
	// MaxQueue is how many prompts may wait for one agent.
	MaxQueue = 1000
	// maxAttempts is how often a prompt is typed that the agent provably never gets.
	maxAttempts = 3
)

// Prompt is one that the agent does not have yet.
type Prompt struct {
	ID      int     `json:"id"`
	By      fate.By `json:"by"`
	Start   string  `json:"start"`
	Command bool    `json:"command,omitempty"`
	Force   bool    `json:"force,omitempty"`
	Steer   bool    `json:"steer,omitempty"` // it need not wait for the running turn
	Blind   bool    `json:"blind,omitempty"` // nor need it, since it was forced on an agent whose state is unknown
	Ahead   bool    `json:"ahead,omitempty"` // it goes before the others, even if they are held

	// Sender is the process that will deliver it, and whose end withdraws it. With none, its text is in the store.
	Sender    proc.ID `json:"sender,omitzero"`
	Withdrawn string  `json:"withdrawn,omitempty"` // why it is not to be typed again
	Announced bool    `json:"announced,omitempty"` // the journal has it as queued
	Obstacle  string  `json:"obstacle,omitempty"`  // what keeps it from an agent that is free

	// Typed is set before the paste. If nobody holds the keyboard then, the delivery is in doubt.
	Typed    bool `json:"typed,omitempty"`
	Attempts int  `json:"attempts,omitempty"`
	// Mistakable means that the transcript has since shown some prompt, which may be this one in other words.
	Mistakable bool `json:"mistakable,omitempty"`
}

// Turn returns the prompt as a turn that is queued.
func (p Prompt) Turn() Turn {
	return Turn{Turn: fate.Turn{ID: p.ID, Outcome: fate.Queued, By: p.By}, Start: p.Start, Command: p.Command}
}

// Waiting reports that it is known to be queued, and is not going straight in.
func (p Prompt) Waiting() bool { return p.Announced && p.Withdrawn == "" }

// Unattended reports that no sender is there to deliver it.
func (p Prompt) Unattended() bool { return p.Sender.PID == 0 }

// Prompt returns the queued prompt of that number, or nil.
func (l *Ledger) Prompt(id int) *Prompt {
	if i := slices.IndexFunc(l.Queue, func(p Prompt) bool { return p.ID == id }); i >= 0 {
		return &l.Queue[i]
	}
	return nil
}

// Waiting counts the prompts that are.
func (l *Ledger) Waiting() (count int) {
	for _, p := range l.Queue {
		if p.Waiting() {
			count++
		}
	}
	return count
}

// Held reports that the last turn's bad end keeps the queue from moving.
func (l *Ledger) Held() bool {
	return l.Last != nil && l.Last.Outcome.Bad() && !l.Last.Passed && !l.InTurn()
}

// Stalled reports that it is held, and that no prompt is on its way past that.
func (l *Ledger) Stalled() bool {
	passing := len(l.Queue) > 0 && (l.Queue[0].Ahead || l.Queue[0].Typed)
	return l.Held() && !passing
}

// Resume lets the queue move again.
func (l *Ledger) Resume() {
	if l.Held() {
		l.Last.Passed = true
	}
}

// Next returns the prompt that is to be typed or settled now, if the agent's state allows, or nil.
func (l *Ledger) Next() *Prompt {
	if len(l.Queue) == 0 {
		return nil
	}
	head := &l.Queue[0]
	itsTurn := (len(l.Open) == 0 || head.Steer || head.Blind) && (!l.Held() || head.Ahead)
	if head.Typed || itsTurn {
		return head
	}
	return nil
}

// Add numbers a prompt, and gives it its place.
func (l *Ledger) Add(p Prompt) int {
	p.ID = l.number()
	place := len(l.Queue)
	if p.Ahead {
		place = 0
		for place < len(l.Queue) && (l.Queue[place].Ahead || l.Queue[place].Typed) {
			place++
		}
	}
	l.Queue = slices.Insert(l.Queue, place, p)
	return p.ID
}

// Announce notes, once, that a prompt has to wait.
func (l *Ledger) Announce(id int, now time.Time) {
	if p := l.Prompt(id); p != nil && !p.Announced {
		p.Announced = true
		l.noteTurn(journal.Queued, p.Turn(), p.By, p.Start, now)
	}
}

// Keep stores a prompt's text, so that it needs its sender no longer.
func (l *Ledger) Keep(id int, text string, now time.Time) {
	if p := l.Prompt(id); p != nil {
		p.Sender = proc.ID{}
		l.News.Texts = map[int]string{id: text}
		l.Announce(id, now)
	}
}

// Obstruct notes, once for each prompt, that only a person can clear its way.
func (l *Ledger) Obstruct(id int, obstacle string, now time.Time) {
	p := l.Prompt(id)
	if p == nil {
		return
	}
	if p.Obstacle == "" {
		l.noteTurn(journal.Blocked, p.Turn(), fate.Spawn, obstacle, now)
	}
	p.Obstacle = obstacle
}

// Withdraw drops a prompt. One that may have been typed stays until that is settled.
func (l *Ledger) Withdraw(id int, by fate.By, why string, now time.Time) {
	switch p := l.Prompt(id); {
	case p == nil:
	case p.Typed:
		p.Sender, p.Withdrawn = proc.ID{}, why
	default:
		l.finish(l.dequeue(id), fate.Dropped, by, why, now)
	}
}

// DropAll empties the queue of a name that is being forgotten.
func (l *Ledger) DropAll(by fate.By, why string, now time.Time) {
	for _, p := range l.Queue {
		l.finish(p.Turn(), fate.Dropped, by, why, now)
	}
	l.Queue = nil
}

// StartTyping reports whether the prompt may be pasted, and from then on counts it as typed.
func (l *Ledger) StartTyping(id int) bool {
	p := l.Next()
	if p == nil || p.ID != id || p.Typed {
		return false
	}
	p.Typed, p.Obstacle = true, ""
	p.Attempts++
	return true
}

// Taken opens the turn of a prompt that the agent has, unless its transcript has done so already. seen means that it was seen to begin.
func (l *Ledger) Taken(id int, seen bool, now time.Time) {
	p := l.Prompt(id)
	if p == nil || !p.Typed {
		return
	}
	if p.Blind {
		l.endUnmarked(func(t Turn) bool { return t.Progress.Unseen }, "it was typed while the agent's state was unknown", now)
	}
	turn := l.dequeue(id)
	turn.Progress.Unseen = !seen
	l.begin(turn, now)
}

// NeverArrived settles a prompt that was typed, and that the agent provably lacks.
func (l *Ledger) NeverArrived(id int, now time.Time) {
	p := l.Prompt(id)
	if p == nil || !p.Typed {
		return
	}
	p.Typed = false
	switch {
	case p.Mistakable:
		l.MayHaveArrived(id, now)
	case p.Withdrawn != "":
		l.Withdraw(id, p.By, p.Withdrawn, now)
	case p.Attempts >= maxAttempts:
		l.Lose(id, "the agent did not take it, in three tries", now)
	}
}

// Lose drops a prompt that cannot be delivered.
func (l *Ledger) Lose(id int, why string, now time.Time) {
	if l.Prompt(id) != nil {
		l.hold(l.finish(l.dequeue(id), fate.Dropped, fate.Spawn, why, now))
	}
}

// MayHaveArrived settles one of which that cannot be told. It is never typed again.
func (l *Ledger) MayHaveArrived(id int, now time.Time) {
	if l.Prompt(id) != nil {
		l.hold(l.finish(l.dequeue(id), fate.Unknown, fate.Spawn, "its delivery was cut short, and nothing shows whether it arrived", now))
	}
}

// hold keeps the prompts behind a turn from going on as if it had been done.
func (l *Ledger) hold(turn Turn) { l.Last = &turn }

func (l *Ledger) dequeue(id int) Turn {
	turn := l.Prompt(id).Turn()
	l.Queue = slices.DeleteFunc(l.Queue, func(p Prompt) bool { return p.ID == id })
	return turn
}

// typed returns the prompt that is on its way to the agent, or nil.
func (l *Ledger) typed() *Prompt {
	if len(l.Queue) > 0 && l.Queue[0].Typed {
		return &l.Queue[0]
	}
	return nil
}
