package membrane

import "time"

// EventKind is what happened in a conversation.
type EventKind string

// The kinds of event. Prompted, Replied and Finished are enough to follow a turn.
const (
	Began    EventKind = "began"    // the CLI starts a turn, with or without a prompt
	Prompted EventKind = "prompted" // the agent took up this prompt; with no Began before it, it joins a running turn
	Queued   EventKind = "queued"   // it accepted this prompt for later
	Replied  EventKind = "replied"  // it said this; a turn's reply is all that it said after it last acted
	Acted    EventKind = "acted"    // it called a tool
	Retried  EventKind = "retried"  // it asks the model again, and what it has said since it last acted is void

	Finished    EventKind = "finished"    // the turn is over, unless a sub-agent is still at work
	Paused      EventKind = "paused"      // the CLI rests, and will begin again by itself to finish this turn
	Failed      EventKind = "failed"      // the turn was cut short, for this reason
	Limited     EventKind = "limited"     // a usage limit cut it short
	Interrupted EventKind = "interrupted" // somebody cut it short

	Delegated EventKind = "delegated" // the sub-agent with this ID has work, until its own transcript ends a turn
	Returned  EventKind = "returned"  // that sub-agent has none any more, whatever its transcript says

	Spent  EventKind = "spent"  // it used these tokens; this replaces the Spent before it if both have the same ID
	Billed EventKind = "billed" // the whole conversation has cost this much so far

	Rewound   EventKind = "rewound"   // turns were taken back: those of the latest Count prompts, and any that an Inherited left out
	Inherited EventKind = "inherited" // as its first event: this transcript goes on from the first Count bytes of the one whose path is Text
	Switched  EventKind = "switched"  // its permissions are now these, for a Loosener's Undone to match
)

// EventKinds lists every kind.
var EventKinds = []EventKind{
	Began, Prompted, Queued, Replied, Acted, Retried, Finished, Paused, Failed, Limited, Interrupted,
	Delegated, Returned, Spent, Billed, Rewound, Inherited, Switched,
}

// Ends reports whether the kind is one of those with which a turn ends.
func (k EventKind) Ends() bool {
	return k == Finished || k == Failed || k == Limited || k == Interrupted
}

// Event is one thing in a transcript. All but Kind may be empty.
type Event struct {
	Kind EventKind
	Text string

	At     time.Time // by the CLI's own stamp
	Offset int64     // a place from which Read gives this event again
	ID     string
	Count  int
	Usage  Usage
	// ResetsAt is when a usage limit lifts. It may come with any event of the turn that the limit ends.
	ResetsAt time.Time
}

// Usage is what a model's work took.
type Usage struct {
	Input   int64 // tokens that were not read from a cache
	Cached  int64
	Output  int64
	CostUSD float64 // 0 if the CLI does not say
}
