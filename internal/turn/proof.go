package turn

import (
	"strings"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

const (
	// transcriptLag is how long to wait for the best evidence before settling for the screen's.
	transcriptLag = 2 * time.Second
	// shortTurn is how long to look for the start of a turn before taking an empty box as proof.
	shortTurn = 500 * time.Millisecond
)

// sinceEnter is what has been seen since Enter was pressed.
type sinceEnter struct {
	hasBox bool  // the membrane could see the input box before the paste
	before sight // the last before Enter

	waiting   stopwatch
	turnBegan bool // the agent was idle, and has been busy since
}

func (sinceEnter) stage() stage { return entered }

func (e sinceEnter) after(s sight, now time.Time) sinceEnter {
	e.waiting = e.waiting.next(true, now)
	e.turnBegan = e.turnBegan || e.wasIdle() && s.busy()
	return e
}

func (e sinceEnter) wasIdle() bool {
	return e.before.State == membrane.Idle || e.before.State == membrane.Unknown
}

// boxEmptied does not count a box that is missing only because the text has outgrown it.
func (e sinceEnter) boxEmptied(s sight) bool {
	outgrown := !s.boxVisible && s.State == membrane.Unknown && !e.before.boxVisible
	return e.hasBox && s.draft == "" && !outgrown
}

func (e sinceEnter) proved(result Result) (phase, keys, error) {
	return finished{result: result, seen: e.turnBegan && !e.before.traits.Reads}, keys{}, nil
}

// unproved stays in a phase, unless no proof can come any more.
func (e sinceEnter) unproved(stay phase, s sight, now time.Time) (phase, keys, error) {
	switch {
	case s.State.Over():
		return stay, keys{}, s.NotRunning()
	case e.waiting.reached(intakeTimeout, now):
		return stay, keys{}, notTaken(s.Status, fault.Failed)
	}
	return stay, keys{}, nil
}

// provingByTranscript waits for the prompt to be written down.
type provingByTranscript struct {
	sinceEnter
	confirmed bool
}

func (p provingByTranscript) step(s sight, now time.Time) (phase, keys, error) {
	p.sinceEnter = p.after(s, now)
	late := p.waiting.reached(transcriptLag, now)
	// A prompt that joins a turn starts none.
	onScreen := p.turnBegan && (p.boxEmptied(s) || !p.hasBox) || !p.wasIdle() && p.boxEmptied(s)
	if s.written || late && onScreen {
		return p.proved(Submitted)
	}
	// A CLI may tidy the text, and ask for Enter once more. That is safe only where Enter cannot answer a dialog.
	tidied := s.State == membrane.Idle && s.draft != "" && s.screen != p.before.screen
	if late && tidied && s.traits.Input.Queues && !p.confirmed {
		p.confirmed = true
		return p, keys{enter: true}, nil
	}
	return p.unproved(p, s, now)
}

// provingByScreen waits for a turn to begin, else for the box to empty.
type provingByScreen struct{ sinceEnter }

func (p provingByScreen) step(s sight, now time.Time) (phase, keys, error) {
	p.sinceEnter = p.after(s, now)
	late := p.waiting.reached(transcriptLag, now)
	boxGone := late && !s.State.Over() // one that went with the agent proves nothing
	switch {
	case p.turnBegan, s.written:
		return p.proved(Submitted)
	case !p.hasBox && late:
		return p.proved(Typed)
	case p.boxEmptied(s) && (s.boxVisible || boxGone) && p.waiting.reached(shortTurn, now):
		return p.proved(Submitted)
	}
	return p.unproved(p, s, now)
}

// provingCommand takes any reaction as proof, since a slash command need start no turn, and may end the agent.
type provingCommand struct{ sinceEnter }

func (p provingCommand) step(s sight, now time.Time) (phase, keys, error) {
	p.sinceEnter = p.after(s, now)
	replaced := s.draft != "" && !strings.HasPrefix(s.draft, "/") // as by the prompt that an undo gives back
	if p.turnBegan || p.boxEmptied(s) || replaced && strings.HasPrefix(p.before.draft, "/") || s.State.Over() || !p.hasBox && s.screen != p.before.screen {
		return p.proved(Submitted)
	}
	return p.unproved(p, s, now)
}

func notSettled(s agent.Status, reason fault.Reason) error {
	return s.Fault(reason, "the text did not settle in %s's box, so Enter was not pressed; see `spawn read %[1]s`", s.Name)
}

func notTaken(s agent.Status, reason fault.Reason) error {
	return s.Fault(reason, "%s showed no sign of taking the text, which was pasted and entered once; see `spawn read %[1]s` before you send it again", s.Name)
}
