package agent

import (
	"errors"
	"time"

	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

const (
	// settled is how long an agent with no state rules must live to count as ready.
	settled = 300 * time.Millisecond
	// startUp is how long a screen that no rule knows still counts as starting.
	startUp = 10 * time.Second
	// slowStartUp is the same for a blank screen, and for a first prompt that has not been taken up.
	slowStartUp = time.Minute
)

// observe takes the provider's own signal. A failure leaves the rules to the title and the screen.
func (l *Look) observe(ended bool) {
	r := l.Record
	signal, err := l.provider.Observe(membrane.Process{
		PID: r.Run.Process.PID, Started: r.Run.Started, Ended: ended, Home: r.Conversation.Home, Title: l.view.Title,
	})
	if l.signal = signal; err != nil && !errors.Is(err, errors.ErrUnsupported) {
		l.Detail = err.Error()
	}
}

// read gives the state of an agent that is running, and puts on record what it learns.
func (s *Supervisor) read(l *Look) {
	if l.view.Found {
		l.pane = l.Record.Run.Pane
	}
	if l.view.Captured {
		l.Screen = membrane.ParseScreen(l.view.Screen)
	}
	if l.State = membrane.Unknown; l.provider == nil {
		return
	}
	if l.provider.Spec.Store.InTitle {
		l.observe(false)
	}
	if l.reading.State = membrane.Idle; !l.unchanged {
		l.reading = l.provider.Reader().Read(membrane.Sight{Signal: l.signal, Title: l.view.Title, Screen: l.Screen})
	}
	if l.State = l.reading.State; l.State != membrane.Unknown {
		l.Detail = plain.Line(l.reading.Detail)
	}

	known := *l.Record
	l.learnConversation(&known)
	if !known.Run.Ready && l.hasRules() {
		known.Run.Ready = l.pastStart(&known)
	}
	s.remember(l, &known)
	if !known.Run.Ready && l.starting() {
		l.State, l.Detail = membrane.Starting, ""
	}
}

// pastStart holds off "idle" until the agent has taken up its first prompt,
// or a wait that follows the launch would return before the turn began.
func (l *Look) pastStart(r *record.Record) bool {
	if l.State != membrane.Idle {
		return l.State == membrane.Working
	}
	if r.Run.Prompt == "" {
		return true
	}
	if !l.provider.Reads() { // then a short turn can pass unseen
		if r.Run.Woke.IsZero() {
			r.Run.Woke = time.Now()
		}
		return time.Since(r.Run.Woke) > startUp/2
	}
	first := turn{offset: r.Run.Offset, begun: true}
	return first.advance(l.provider, r.Conversation.Transcript) == nil && first.over
}

func (l *Look) starting() bool {
	switch age := time.Since(l.Record.Run.Started); {
	case !l.hasRules():
		return age < settled
	case l.State == membrane.Idle, l.State == membrane.Unknown && l.pane != nil && l.Screen.Text == "":
		return age < slowStartUp
	case l.State == membrane.Unknown && l.Detail == "":
		return age < startUp
	}
	return false
}

// learnConversation follows the signal, finds the transcript, and notes its first message.
func (l *Look) learnConversation(r *record.Record) {
	r.Follow(l.signal.Conversation)
	c := &r.Conversation
	if c.ID != "" && c.Transcript == "" {
		c.Transcript, _ = l.provider.Locate(membrane.Conversation{ID: c.ID, Home: c.Home, Dir: r.Dir})
	}
	switch {
	case c.Used, r.Shell:
	case !l.provider.Reads():
		// A CLI that names its own conversations does so at the first prompt.
		c.Used = l.State == membrane.Working || c.Transcript != "" && len(l.provider.Spec.Args.New) == 0
	case c.Transcript != "":
		c.Used = hasPrompt(l.provider, c.Transcript)
	}
}

// remember saves what has changed. A hook may have reported a newer conversation meanwhile, and then it stands.
func (s *Supervisor) remember(l *Look, known *record.Record) {
	seen := l.Record
	if known.Conversation == seen.Conversation && known.Run == seen.Run && seen.End == nil {
		return
	}
	l.Record = known
	// A state folder that cannot be written does not make the look any less true.
	_, _ = s.Store.Update(seen.Name, seen.Run.Mark, func(r *record.Record) {
		r.Run.Ready, r.Run.Woke = r.Run.Ready || known.Run.Ready, known.Run.Woke
		if r.Conversation == seen.Conversation {
			r.Conversation, r.Run.Offset = known.Conversation, known.Run.Offset
		}
		if r.End != nil && r.End.State == membrane.Lost {
			r.End = nil
		}
	})
}

// settle puts the end of a run on record, with its output and its conversation, and closes its pane.
// Whoever notices the end first does this; for the others the record already has one.
func (s *Supervisor) settle(l *Look, end record.End) {
	run := l.Record.Run
	end.At = time.Now()
	updated, err := s.Store.Update(l.Record.Name, run.Mark, func(r *record.Record) {
		if r.End != nil {
			return
		}
		r.End = &end
		if end.State == membrane.Exited && run.Way == membrane.InTmux && l.view.Found {
			s.keepOutput(l)
		}
		if l.provider != nil {
			l.observe(true)
			l.learnConversation(r)
		}
	})
	switch {
	case updated == nil: // removed or damaged meanwhile
		l.Record.End = &end
	case updated.Run.Mark != run.Mark:
		*l = *s.look([]*record.Record{updated}, gaze{screen: true})[0]
		return
	default:
		l.Record = updated
	}
	if l.showEnd(); err == nil && run.Way == membrane.InTmux && l.view.Found && !s.Store.ReadOnly {
		_ = run.Pane.Close() // its hook closes it otherwise
	}
}

func (s *Supervisor) keepOutput(l *Look) {
	if output, err := l.Record.Run.Pane.History(); err == nil {
		_ = s.Store.SaveOutput(l.Record.Name, output) // the end matters more than its output
	}
}
