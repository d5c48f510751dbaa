package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

// begin opens a turn, and returns it.
func (l *Ledger) begin(turn Turn, at time.Time) *Turn {
	turn.Outcome, turn.Started = fate.Running, new(at.UTC())
	if !turn.Command && !l.InTurn() {
		l.Seen = Seen{State: membrane.Working, Since: at.UTC()}
	}
	l.Open, l.IdleSince = append(l.Open, turn), time.Time{}
	l.noteTurn(journal.Prompted, turn, turn.By, turn.Start, at)
	return &l.Open[len(l.Open)-1]
}

// beginAtKeyboard opens the turn of a prompt that spawn did not deliver.
func (l *Ledger) beginAtKeyboard(text string, at time.Time) *Turn {
	return l.begin(Turn{Turn: fate.Turn{ID: l.number(), By: fate.Person}, Start: Start(text)}, at)
}

// end gives an outcome to the open turns that which picks.
func (l *Ledger) end(which func(Turn) bool, outcome fate.Outcome, cause string, at time.Time) {
	var open []Turn
	for _, turn := range l.Open {
		if !which(turn) {
			open = append(open, turn)
			continue
		}
		by := turn.By
		if outcome == fate.Interrupted {
			by = turn.Progress.InterruptedBy
		}
		ended := l.finish(turn, outcome, by, cause, at)
		if !ended.Command {
			l.Last, l.Seen = &ended, Seen{State: membrane.Idle, Since: at.UTC()}
		}
	}
	l.Open = open
	if len(open) == 0 {
		l.IdleSince, l.Place.SubAgents = time.Time{}, nil
	}
}

// finish returns a turn with its outcome, and puts that in the news.
func (l *Ledger) finish(turn Turn, outcome fate.Outcome, by fate.By, cause string, at time.Time) Turn {
	if outcome != fate.Limited {
		turn.ResetsAt = nil
	}
	if turn.Started != nil && at.Before(*turn.Started) {
		at = *turn.Started // a CLI's stamps may be coarser than spawn's
	}
	turn.Outcome, turn.Error = outcome, shorten(plain.Text(cause), errorLength)
	turn.Ended, turn.Progress = new(at.UTC()), Progress{}
	l.News.Ended = append(l.News.Ended, turn)
	l.noteTurn(journal.Kind(outcome), turn, by, turn.Error, at)
	return turn
}

// endUnmarked ends turns for which the CLI has written no end, and now never will.
func (l *Ledger) endUnmarked(which func(Turn) bool, cause string, at time.Time) {
	l.end(func(t Turn) bool { return which(t) && t.Progress.InterruptedBy != "" }, fate.Interrupted, "", at)
	l.end(func(t Turn) bool { return which(t) && t.Command }, fate.Done, "", at)
	l.end(which, fate.Unknown, cause, at)
}

func every(Turn) bool { return true }

// Interrupt notes who is about to end the open turns, since a CLI may not write that down.
func (l *Ledger) Interrupt(by fate.By) {
	for i := range l.Open {
		l.Open[i].Progress.InterruptedBy = by
	}
}

// Herald notes a prompt that a hook has announced, so that somebody will be there to see its turn.
func (l *Ledger) Herald(now time.Time) {
	if !l.Due() {
		l.Heralded = now.UTC()
	}
}

// Ending is how a run has ended.
type Ending struct {
	Cause  string
	Read   bool   // its transcript has been taken to the end
	Own    bool   // it exited, which a prompt may have brought about
	Stored string // the last prompt that a resume would send, if the CLI says
}

// EndRun settles all that was under way in a run which is over.
func (l *Ledger) EndRun(how Ending, at time.Time) {
	cause, read := how.Cause, how.Read
	l.end(func(t Turn) bool { return t.Command }, fate.Done, "", at)
	if read {
		l.end(func(t Turn) bool { return t.Progress.AtLaunch && t.Progress.Unseen }, fate.Dropped, cause+" before it took the prompt", at)
	}
	if p := l.typed(); p != nil && how.Stored != "" && startsAlike(Start(how.Stored), p.Start) {
		// The one before may have had the same words.
		p.Mistakable = l.Last != nil && startsAlike(l.Last.Start, p.Start)
		if !p.Mistakable {
			l.Taken(p.ID, true, at)
		}
	}
	l.end(every, fate.Interrupted, cause, at)
	switch p := l.typed(); {
	case p == nil:
	case p.Command && !p.Unattended():
		l.finish(l.dequeue(p.ID), fate.Done, p.By, "", at) // it may be what ended the agent
	case read && !p.Command:
		if !how.Own {
			p.Attempts--
		}
		l.NeverArrived(p.ID, at)
	default:
		l.MayHaveArrived(p.ID, at)
	}
	l.Began, l.Heralded, l.Seen, l.Dialog = false, time.Time{}, Seen{}, nil
}

// Launch is how a run begins.
type Launch struct {
	By     fate.By
	Detail string
	Prompt string // the text that starts a turn at once, if any
}

// BeginRun readies the ledger for the name's next run.
func (l *Ledger) BeginRun(launch Launch, at time.Time) {
	l.EndRun(Ending{Cause: "the agent ended"}, at)
	l.Place = l.Place.ForNextRun()
	l.Note(journal.Event{Time: at, Kind: journal.Launched, By: launch.By, Detail: launch.Detail})
	if launch.Prompt != "" {
		first := fate.Turn{ID: l.number(), By: launch.By}
		command := strings.HasPrefix(strings.TrimSpace(launch.Prompt), "/")
		l.begin(Turn{Turn: first, Start: Start(launch.Prompt), Command: command, Progress: Progress{Unseen: true, AtLaunch: true}}, at)
	}
}

// carryOn is what an agent is told once its usage limit has lifted.
const carryOn = "Your usage limit has reset. Carry on with the task from where you were cut off."

// ResetDue returns when to tell the agent to carry on, if a limit with a known end holds it.
func (l *Ledger) ResetDue() (time.Time, bool) {
	const margin, retry = 2 * time.Second, time.Minute
	ahead := slices.ContainsFunc(l.Queue, func(p Prompt) bool { return p.Ahead })
	if !l.Held() || l.Last.ResetsAt == nil || ahead {
		return time.Time{}, false
	}
	due := l.Last.ResetsAt.Add(margin)
	// A limit that outlasts its own reset time must not be asked again and again.
	if l.Last.By == fate.Spawn && !l.Last.ResetsAt.After(*l.Last.Ended) {
		due = l.Last.Ended.Add(retry)
	}
	return due, true
}

// CarryOn queues that prompt, if its time has come.
func (l *Ledger) CarryOn(now time.Time) {
	if due, limited := l.ResetDue(); limited && !now.Before(due) {
		l.Keep(l.Add(Prompt{By: fate.Spawn, Start: Start(carryOn), Ahead: true}), carryOn, now)
	}
}

func stampOr(stamp, now time.Time) time.Time {
	if stamp.After(now) {
		return now
	}
	return cmp.Or(stamp, now)
}
