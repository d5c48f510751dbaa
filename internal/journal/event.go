// Package journal is the lasting account of what happened to the agents of one state folder.
package journal

import (
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/plain"
)

// Kind is what happened. A turn's final outcome is one too.
type Kind string

// The kinds, beside those.
const (
	Launched Kind = "launched"
	Queued   Kind = "queued"
	Prompted Kind = "prompted"
	Blocked  Kind = "blocked"
	Answered Kind = "answered"
	Exited   Kind = "exited"
	Stopped  Kind = "stopped"
	Lost     Kind = "lost"
	Removed  Kind = "removed"
	// Trouble is work of spawn's own that went wrong with nobody there to be told, such as the notify command.
	Trouble Kind = "trouble"
	// Spent is usage that belongs to no turn. It counts in sums, and is not shown as an event.
	Spent Kind = "spent"
)

// Shown lists the kinds that a user sees, and so can ask to be told of.
var Shown = []Kind{
	Launched, Queued, Prompted, Blocked, Answered,
	Kind(fate.Done), Kind(fate.Failed), Kind(fate.Limited), Kind(fate.Interrupted), Kind(fate.Dropped), Kind(fate.Unknown),
	Exited, Stopped, Lost, Removed, Trouble,
}

// Event is one thing that happened.
type Event struct {
	Time     time.Time      `json:"time"` // when it happened, which may be well before it was noticed
	Host     string         `json:"host"`
	Name     string         `json:"name"`
	Provider string         `json:"provider"`
	Kind     Kind           `json:"event"`
	By       fate.By        `json:"by"`     // empty if nobody is known to have done it
	Detail   string         `json:"detail"` // the start of a prompt, a question, an answer, or how a run ended
	Turn     *fate.Turn     `json:"turn,omitempty"`
	Question *fate.Question `json:"question,omitempty"`
	ExitCode *int           `json:"exit_code,omitempty"`
	Usage    *fate.Usage    `json:"usage,omitempty"` // of a Spent event
	// Command marks the events of a slash command, which has a turn's number, and is not counted as one.
	Command bool `json:"command,omitempty"`
}

// JSON is the line that a user is given, which cannot act on a terminal.
func (e Event) JSON() string { return plain.JSON(string(Encode([]Event{e}))) }

// NeedsPerson leaves out an interrupted turn: somebody meant that, or the agent's end is an event of its own.
func (e Event) NeedsPerson() bool {
	switch e.Kind {
	case Blocked, Lost, Trouble, Kind(fate.Failed), Kind(fate.Limited), Kind(fate.Unknown):
		return true
	case Kind(fate.Dropped):
		return e.By == fate.Spawn
	case Exited:
		return e.ExitCode == nil || *e.ExitCode != 0
	}
	return false
}
