package turn

import (
	"fmt"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

const (
	// flicker is how long an obstacle must last to count, since a screen that is being redrawn can show anything.
	flicker = time.Second
	// intakeTimeout is how long an agent may take to show that it has the text, on a busy machine.
	intakeTimeout = 30 * time.Second
	// boxlessEchoTimeout is how long to look for the text where there is no box, since not every CLI echoes.
	boxlessEchoTimeout = time.Second
)

// awaitingInput waits for a moment at which a paste is safe.
type awaitingInput struct {
	message Message // with the text as it will be pasted

	idle     state.IdleDebounce
	eligible stopwatch // it has been in a state that takes text
}

func (awaitingInput) stage() stage { return untyped }

func (a awaitingInput) step(s sight, now time.Time) (phase, keys, error) {
	if err := a.refusal(s); err != nil {
		return a, keys{}, err
	}
	a.idle = a.idle.Next(s.State, s.lastWrite, now)
	if a.mustWait(s) {
		a.eligible = stopwatch{}
		return a, keys{}, nil
	}
	a.eligible = a.eligible.next(true, now)
	if obstacle := a.obstacle(s); obstacle != "" {
		if a.eligible.reached(flicker, now) {
			return a, keys{}, s.Fault(fault.Failed, "%s", obstacle)
		}
		return a, keys{}, nil
	}
	start := progress{fingerprint: fingerprint(a.message.Text)}
	if s.State == membrane.Unknown {
		return delivered(a.message, Typed, start), keys{paste: true, enter: true}, nil
	}
	return awaitingEcho{message: a.message, progress: start, before: s}, keys{paste: true}, nil
}

// refusal returns what no amount of waiting would mend.
func (a awaitingInput) refusal(s sight) error {
	switch {
	case s.unreachable != nil:
		return s.unreachable
	case !s.traits.Loaded:
		return s.Fault(fault.BadMembrane, "%s", s.Detail)
	case a.message.Wait && !s.traits.HasRules:
		return s.Fault(fault.Usage, "%s has no state rules, so --wait cannot tell when %s has finished", s.Provider, s.Name)
	case s.State == membrane.Blocked:
		return s.AtDialog()
	}
	return nil
}

func (a awaitingInput) mustWait(s sight) bool {
	queues, needsOwnTurn := s.traits.Input.Queues, a.message.Wait || a.message.Command
	switch s.State {
	case membrane.Starting:
		return true
	case membrane.Working:
		return !queues || needsOwnTurn
	case membrane.Idle:
		return queues && needsOwnTurn && !a.idle.AtRest
	}
	return false
}

// obstacle returns what is in the way of a paste, or "".
func (a awaitingInput) obstacle(s sight) string {
	switch {
	case s.draft != "":
		return fmt.Sprintf("%s has an unsent draft in its box (%.60q); send or clear it in `spawn attach %[1]s`", s.Name, plain.Line(s.draft))
	case a.message.Force || !s.traits.HasRules:
		return ""
	case s.State == membrane.Unknown:
		return fmt.Sprintf("%s's state is unknown, so it could be at a dialog; see `spawn read %[1]s`, and use --force to type anyway", s.Name)
	case !s.boxVisible && s.traits.Input.Box != "":
		return fmt.Sprintf("%s's input box is not on its screen, so a menu may be open; see `spawn read %[1]s`, and use --force to type anyway", s.Name)
	}
	return ""
}

// awaitingEcho waits for the paste to show. A dialog may have opened instead, and Enter would answer it.
type awaitingEcho struct {
	message  Message
	progress progress
	before   sight // the last before the paste

	waiting, showing stopwatch
}

func (awaitingEcho) stage() stage { return pasted }

func (a awaitingEcho) step(s sight, now time.Time) (phase, keys, error) {
	a.waiting = a.waiting.next(true, now)
	a.showing = a.showing.next(a.shows(s), now)
	settled := a.showing.reached(time.Duration(s.traits.Input.SettleMS)*time.Millisecond, now)
	// A CLI that queues takes Enter for the text in its box, whatever else is open.
	safe := s.traits.Input.Queues && s.draft != ""
	boxless := !a.before.boxVisible
	switch {
	case s.State.Over():
		return a, keys{}, s.NotRunning()
	case s.State == membrane.Blocked && !safe:
		return a, keys{}, s.Fault(fault.Dialog, "a dialog opened in %s during the send, so Enter was not pressed and the text may be left in its box: %s", s.Name, s.Detail)
	case settled && (safe || s.State != membrane.Working), // a turn that has begun meanwhile could open a dialog under the Enter
		boxless && s.State == membrane.Idle && a.waiting.reached(boxlessEchoTimeout, now):
		return a.proof(s), keys{enter: true}, nil
	case a.waiting.reached(intakeTimeout, now), boxless && a.waiting.reached(boxlessEchoTimeout, now):
		return a, keys{}, notSettled(s.Status, fault.Failed)
	}
	return a, keys{}, nil
}

func (a awaitingEcho) shows(s sight) bool {
	const lastWords = 60 // bytes
	switch text := a.progress.fingerprint; {
	case s.draft != "", !a.before.boxVisible && s.screen != a.before.screen:
		return true
	case s.State == membrane.Unknown && text != "":
		// Text of many lines can outgrow the rules, and then it is known by its own last words.
		return strings.HasSuffix(fingerprint(s.screen), text[max(len(text)-lastWords, 0):])
	}
	return false
}

// proof picks the best evidence that the agent can give of having taken the text.
func (a awaitingEcho) proof(s sight) phase {
	since := sinceEnter{message: a.message, progress: a.progress, hasBox: a.before.boxVisible, before: s}
	switch {
	case a.message.Command:
		return provingCommand{since}
	case s.traits.Reads:
		return provingByTranscript{since}
	}
	return provingByScreen{since}
}
