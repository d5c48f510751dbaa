// Package ledger keeps the books on one name's prompts. It does no I/O and reads no clock.
//
//	Queue ─typed, and taken→ Open ─the CLI's evidence→ Last
//
// A method that changes a ledger also adds to its News, which the transaction that saves it writes to the journal.
package ledger

import (
	"slices"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/transcript"
)

// Ledger is part of a record, and passes from each run to the next.
type Ledger struct {
	Numbered int      `json:"numbered,omitempty"` // the last number that a prompt was given
	Queue    []Prompt `json:"queue,omitempty"`
	Open     []Turn   `json:"open,omitempty"` // more than one only if a prompt came in mid-turn
	Last     *Turn    `json:"last,omitempty"` // the latest to end, of those that began

	Place transcript.Place `json:"place,omitzero"`
	Began bool             `json:"began,omitempty"` // the CLI has started a turn, and its prompt may be next
	// Heralded is when a hook announced a prompt that the transcript has not shown yet.
	Heralded time.Time `json:"heralded,omitzero"`
	// IdleSince is when the agent was first seen idle with a turn still open.
	IdleSince time.Time `json:"idle_since,omitzero"`

	Seen   Seen    `json:"seen,omitzero"`
	Asked  int     `json:"asked,omitempty"` // the last number that a question was given
	Dialog *Dialog `json:"dialog,omitempty"`

	News News `json:"-"`
}

// News is what has happened since the ledger was loaded.
type News struct {
	Events []journal.Event
	Ended  []Turn
	Texts  map[int]string // of prompts that are to be kept, by number
}

// Turn is a prompt that has left the queue.
type Turn struct {
	fate.Turn
	Start   string `json:"start,omitempty"`   // of its text
	Command bool   `json:"command,omitempty"` // a slash command, which is a turn only if the CLI makes it one

	// Reply is where its part of the transcript is.
	Reply transcript.Span `json:"reply,omitzero"`
	// Rewound means that a person has taken it back since.
	Rewound bool `json:"rewound,omitempty"`
	// Passed means that its bad end holds the queue no longer.
	Passed bool `json:"passed,omitempty"`

	Progress Progress `json:"progress,omitzero"`
}

// Progress is how far an open turn has got.
type Progress struct {
	Unseen   bool `json:"unseen,omitempty"`    // the agent has shown no sign of it yet
	AtLaunch bool `json:"at_launch,omitempty"` // it was on the command line

	Resting   bool     `json:"resting,omitempty"` // the agent's own part has ended
	Paused    bool     `json:"paused,omitempty"`  // the CLI has said that it will take it up again
	SubAgents []string `json:"sub_agents,omitempty"`

	InterruptedBy fate.By `json:"interrupted_by,omitempty"` // who has had spawn press the keys
}

// Clone returns a ledger that can be changed without changing this one.
func (l Ledger) Clone() Ledger {
	l.Queue, l.Open = slices.Clone(l.Queue), slices.Clone(l.Open)
	l.Last, l.Dialog = clone(l.Last), clone(l.Dialog)
	l.News = News{}
	return l
}

func clone[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// Latest returns the latest turn to have begun, or nil.
func (l *Ledger) Latest() *Turn {
	for i, turn := range slices.Backward(l.Open) {
		if !turn.Command {
			return &l.Open[i]
		}
	}
	return l.Last
}

// InTurn reports that the agent has work in hand, whatever it looks like.
func (l *Ledger) InTurn() bool {
	return slices.ContainsFunc(l.Open, func(t Turn) bool { return !t.Command })
}

// AwaitsFirstPrompt reports that the agent has not yet taken up the prompt that it was launched with.
func (l *Ledger) AwaitsFirstPrompt() bool {
	return slices.ContainsFunc(l.Open, func(t Turn) bool { return t.Progress.AtLaunch && t.Progress.Unseen })
}

// AwaitsSubAgents reports that the agent has done its own part of a turn, and that the turn goes on.
func (l *Ledger) AwaitsSubAgents() bool { return slices.ContainsFunc(l.Open, resting) }

// Find returns the turn of that number if it is queued, open or the last. Those that ended earlier are in the store.
func (l *Ledger) Find(id int) (Turn, bool) {
	if p := l.Prompt(id); p != nil {
		return p.Turn(), true
	}
	for _, turn := range l.Open {
		if turn.ID == id {
			return turn, true
		}
	}
	if l.Last != nil && l.Last.ID == id {
		return *l.Last, true
	}
	return Turn{}, false
}

// Due reports that something will need doing, or noting, while the agent runs.
func (l *Ledger) Due() bool {
	unannounced := l.Dialog != nil && !l.Dialog.Announced
	return len(l.Open) > 0 || l.Next() != nil || !l.Heralded.IsZero() || unannounced
}

// Note adds an event to the news.
func (l *Ledger) Note(event journal.Event) {
	event.Time = event.Time.UTC()
	l.News.Events = append(l.News.Events, event)
}

func (l *Ledger) noteTurn(kind journal.Kind, turn Turn, by fate.By, detail string, at time.Time) {
	l.Note(journal.Event{Time: at, Kind: kind, By: by, Detail: detail, Turn: &turn.Turn, Command: turn.Command})
}

func (l *Ledger) number() int {
	l.Numbered++
	return l.Numbered
}
