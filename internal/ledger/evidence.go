package ledger

import (
	"slices"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
)

// OutcomeOf returns where a turn stands whose last event is of this kind.
func OutcomeOf(kind membrane.EventKind) fate.Outcome {
	switch kind {
	case membrane.Finished:
		return fate.Done
	case membrane.Failed:
		return fate.Failed
	case membrane.Limited:
		return fate.Limited
	case membrane.Interrupted:
		return fate.Interrupted
	}
	return fate.Running
}

// Take brings the ledger up to date with what the transcripts have gained.
func (l *Ledger) Take(passage transcript.Passage, now time.Time) {
	l.Place = passage.Next
	for _, event := range passage.Events {
		at := stampOr(event.At, now)
		l.IdleSince = time.Time{}
		switch {
		case event.Kind == membrane.Spent:
			l.spend(event, at)
		case event.Kind == membrane.Delegated:
			l.delegate(event)
		case event.Kind == membrane.Returned:
			l.release(event.ID, at)
		case event.SubAgent == "":
			l.takeOwn(event, at)
		case event.Kind.Ends():
			l.release(event.SubAgent, at)
		}
	}
	// Their places are kept for as long as a turn is open, even one that began in this passage.
	l.Place.SubAgents = nil
	if len(l.Open) > 0 {
		l.Place.SubAgents = passage.Next.SubAgents
	}
}

// takeOwn takes an event of the agent's own transcript.
func (l *Ledger) takeOwn(event transcript.Event, at time.Time) {
	current := l.current()
	for i, turn := range l.Open {
		if current(turn) && !event.ResetsAt.IsZero() {
			l.Open[i].ResetsAt = new(event.ResetsAt.UTC())
		}
	}
	switch event.Kind {
	case membrane.Began:
		l.Began = true
	case membrane.Prompted:
		l.prompted(event, at)
	case membrane.Queued:
		if p := l.typed(); p != nil && l.InTurn() && Holds(event.Text, p.Start) {
			l.Taken(p.ID, false, at)
		}
	case membrane.Acted, membrane.Replied:
		l.Began = false
	case membrane.Finished, membrane.Paused:
		l.rest(current, event, at)
	case membrane.Failed, membrane.Limited, membrane.Interrupted:
		l.cutShort(current, event, at)
	case membrane.Rewound:
		if l.Last != nil {
			l.Last.Rewound = true
		}
	}
}

func active(t Turn) bool  { return !t.Progress.Unseen && !t.Progress.Resting }
func resting(t Turn) bool { return t.Progress.Resting }

// current picks the turns that the agent is working on. If it has woken by itself, those are the ones that were waiting for that.
func (l *Ledger) current() func(Turn) bool {
	if slices.ContainsFunc(l.Open, active) {
		return active
	}
	return resting
}

func (l *Ledger) prompted(event transcript.Event, at time.Time) {
	if l.Began {
		l.endUnmarked(active, "the next turn began, and the transcript has no end to this one", at)
	}
	l.Began, l.Heralded = false, time.Time{}
	turn := l.turnOf(event.Text, at)
	turn.Command, turn.Progress.Unseen = false, false
	turn.Reply = transcript.Span{Conversation: event.Conversation, Path: event.Path, From: event.Offset, Prompt: event.Digest}
}

// turnOf returns the open turn for a prompt that the transcript shows.
func (l *Ledger) turnOf(text string, at time.Time) *Turn {
	if i := slices.IndexFunc(l.Open, func(t Turn) bool { return t.Progress.Unseen && Holds(text, t.Start) }); i >= 0 {
		return &l.Open[i]
	}
	typed := l.typed()
	switch {
	case typed != nil && Holds(text, typed.Start):
		turn := l.dequeue(typed.ID)
		turn.Command = false
		return l.begin(turn, at)
	case len(l.Open) == 1 && l.Open[0].Progress.Unseen && !l.Open[0].Command:
		return &l.Open[0] // the agent is known to have it, and has put it in other words
	case typed != nil:
		typed.Mistakable = true
	}
	return l.beginAtKeyboard(text, at)
}

// rest ends the agent's own part in the current turns.
func (l *Ledger) rest(current func(Turn) bool, event transcript.Event, at time.Time) {
	pausedForOthers := slices.ContainsFunc(l.Open, func(t Turn) bool { return t.Progress.Paused && !current(t) })
	for i, turn := range l.Open {
		p := &l.Open[i].Progress
		wakes := p.Paused && event.Kind == membrane.Finished
		if wakes {
			p.Paused, p.SubAgents = false, nil // the CLI has just said that it waits for none
		}
		if current(turn) || wakes {
			l.Open[i].Reply.Through = event.Offset
			p.Resting = true
			p.Paused = event.Kind == membrane.Paused && (!pausedForOthers || len(p.SubAgents) > 0)
		}
	}
	l.endRested(at)
}

func (l *Ledger) endRested(at time.Time) {
	l.end(func(t Turn) bool { return t.Progress.Resting && !t.Progress.Paused && len(t.Progress.SubAgents) == 0 }, fate.Done, "", at)
}

func (l *Ledger) cutShort(current func(Turn) bool, event transcript.Event, at time.Time) {
	for i, turn := range l.Open {
		if current(turn) {
			l.Open[i].Reply.Through = event.Offset
		}
	}
	l.end(current, OutcomeOf(event.Kind), event.Text, at)
}

// owner picks the turns that an event is part of.
func (l *Ledger) owner(event transcript.Event) func(Turn) bool {
	hasSubAgent := func(t Turn) bool { return slices.Contains(t.Progress.SubAgents, event.SubAgent) }
	if slices.ContainsFunc(l.Open, hasSubAgent) {
		return hasSubAgent
	}
	return l.current()
}

func (l *Ledger) delegate(event transcript.Event) {
	owner := l.owner(event)
	for i, turn := range l.Open {
		if owner(turn) && !slices.Contains(turn.Progress.SubAgents, event.ID) {
			l.Open[i].Progress.SubAgents = slices.Concat(turn.Progress.SubAgents, []string{event.ID})
		}
	}
}

func (l *Ledger) release(subAgent string, at time.Time) {
	for i, turn := range l.Open {
		l.Open[i].Progress.SubAgents = slices.DeleteFunc(slices.Clone(turn.Progress.SubAgents), func(id string) bool { return id == subAgent })
	}
	l.endRested(at)
}

// spend charges the first of the turns that share the work, so that a sum counts it once.
func (l *Ledger) spend(event transcript.Event, at time.Time) {
	usage := new(fate.Usage(event.Usage))
	i := slices.IndexFunc(l.Open, l.owner(event))
	if i < 0 {
		l.Note(journal.Event{Time: at, Kind: journal.Spent, Usage: usage})
		return
	}
	l.Open[i].Usage = l.Open[i].Usage.Plus(usage)
	if !event.ResetsAt.IsZero() {
		l.Open[i].ResetsAt = new(event.ResetsAt.UTC())
	}
}
