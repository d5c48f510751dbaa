package ledger

import (
	"cmp"
	"time"

	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/membrane"
)

// How long an agent must be idle before a turn that is still open counts as over.
const (
	// redrawTime is for a turn that the screen has shown, since a screen that is being redrawn can look idle.
	redrawTime = 40 * time.Millisecond
	// reactionTime is for a slash command or an interruption, neither of which need leave a trace.
	reactionTime = 500 * time.Millisecond
	// evidenceTime is for a turn that has not been seen to begin, or whose end should be in a transcript.
	evidenceTime = 5 * time.Second
	// wakeTime is for a CLI that has said that it will go on, and whose sub-agents have all ended.
	wakeTime = 15 * time.Second
	// firstPromptTime is for a first prompt that a transcript will show, since a CLI looks idle while it starts.
	firstPromptTime = time.Minute
)

// Sight is what a look found of an agent that is running.
type Sight struct {
	State membrane.State // by its signal and screen alone
	Draft string         // in its box, if it is idle in a turn
	Ready bool           // it has been past its start

	Reads     bool // its transcript will show each turn
	Immediate bool // see [membrane.Input]
	Declared  bool // the program itself has reported that state
}

// See opens and ends the turns that no transcript does.
func (l *Ledger) See(s Sight, now time.Time) {
	if !l.Heralded.IsZero() && now.Sub(l.Heralded).Abs() > evidenceTime {
		l.Heralded = time.Time{}
	}
	if s.State == membrane.Idle {
		l.seeIdle(s, now)
		return
	}
	l.IdleSince = time.Time{}
	busy := s.State == membrane.Working || s.State == membrane.Blocked && s.Ready
	if s.Reads || !busy {
		return
	}
	switch typed := l.typed(); {
	case len(l.Open) > 0, s.State != membrane.Working:
	case typed != nil && s.Declared:
		l.Taken(typed.ID, true, now) // the turn may be over before its sender looks again
	case typed != nil:
	case s.Declared:
		l.begin(Turn{Turn: fate.Turn{ID: l.number(), By: fate.Script}}, now)
	case s.Ready:
		l.beginAtKeyboard("", now)
	}
	for i := range l.Open {
		l.Open[i].Progress.Unseen = false
	}
}

func (l *Ledger) seeIdle(s Sight, now time.Time) {
	if len(l.Open) == 0 {
		return
	}
	if l.IdleSince.IsZero() || l.IdleSince.After(now) {
		l.IdleSince = now.UTC()
	}
	for i, turn := range l.Open {
		// A CLI that is stopped before it has said anything writes nothing, and puts the prompt back.
		if s.Reads && active(turn) && s.Draft != "" && turn.Start != "" && Holds(s.Draft, turn.Start) {
			l.Open[i].Progress.InterruptedBy = cmp.Or(turn.Progress.InterruptedBy, fate.Person)
		}
	}
	since := l.IdleSince
	over := func(t Turn) bool {
		wait, ever := s.idleTime(t)
		return ever && now.Sub(since) >= wait
	}
	done := func(t Turn) bool {
		return over(t) && (s.shown(t) || t.Progress.Resting) && t.Progress.InterruptedBy == ""
	}
	l.end(done, fate.Done, "", since)
	if s.Reads {
		l.endUnmarked(func(t Turn) bool { return over(t) && t.Progress.Unseen }, "the agent is idle, and its transcript has not shown the prompt", since)
		l.endUnmarked(over, "the agent is idle, and its transcript has no end to this turn", since)
	} else {
		l.endUnmarked(over, "the agent was never seen to work on it", since)
	}
}

// shown reports that the screen is all the evidence that there can be, and that it has shown the turn.
func (s Sight) shown(t Turn) bool { return !s.Reads && (!t.Progress.Unseen || s.Immediate) }

// idleTime returns how long the agent must be idle to end a turn, if that can end it.
func (s Sight) idleTime(t Turn) (wait time.Duration, ever bool) {
	switch p := t.Progress; {
	case t.Command && p.AtLaunch && p.Unseen:
		return evidenceTime, true
	case t.Command, p.InterruptedBy != "":
		return reactionTime, true
	case p.Resting:
		return wakeTime, len(p.SubAgents) == 0
	case s.Reads && p.AtLaunch && p.Unseen:
		return firstPromptTime, true
	case p.AtLaunch && p.Unseen:
		return evidenceTime, true
	case s.shown(t) && s.Declared:
		return 0, true
	case s.shown(t):
		return redrawTime, true
	}
	return evidenceTime, true
}

// Seen is the state that the agent was last known to be in.
type Seen struct {
	State membrane.State `json:"state"`
	Since time.Time      `json:"since"`
}

// Enter notes the state that callers are told. One that says nothing of what the agent is doing leaves the last in place.
func (l *Ledger) Enter(state membrane.State, launched, now time.Time) {
	switch {
	case state == l.Seen.State, state == membrane.Unknown, state == membrane.Starting:
	case l.Seen.State == "" && state == membrane.Idle:
		l.Seen = Seen{State: state, Since: launched}
	default:
		l.Seen = Seen{State: state, Since: now.UTC()}
	}
}
