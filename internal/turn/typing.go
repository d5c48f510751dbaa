package turn

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/membrane"
)

const (
	// flicker is how long an obstacle must last to count, since a screen that is being redrawn can show anything.
	flicker = time.Second
	// intakeTimeout is how long an agent may take to show that it has the text, on a busy machine.
	intakeTimeout = 30 * time.Second
	// boxlessEchoTimeout is how long to look for the text where there is no box, since not every CLI echoes.
	boxlessEchoTimeout = time.Second
	maxClears          = 3
)

// errNotNow means that the agent is no longer free, and that nothing was typed.
var errNotNow = errors.New("the agent is not free")

// Obstacle is what only a person can take out of a prompt's way.
type Obstacle struct{ error }

func (o Obstacle) Unwrap() error { return o.error }

// parcel is a prompt on its way.
type parcel struct {
	ledger.Prompt
	text string // as it is pasted
	// leftover is text that the box may hold because of spawn, as when a CLI puts an interrupted prompt back.
	leftover string
}

// takesText reports whether an agent in that state can be given the prompt.
func (p parcel) takesText(state membrane.State) bool {
	return state == membrane.Idle || state == membrane.Unknown || state == membrane.Working && p.Steer
}

// awaitingInput waits for a moment at which a paste is safe.
type awaitingInput struct {
	parcel parcel

	eligible stopwatch // it has been in a state that takes text
	clears   int
}

func (awaitingInput) stage() stage { return untyped }

func (a awaitingInput) step(s sight, now time.Time) (phase, keys, error) {
	switch {
	case s.unreachable != nil:
		return a, keys{}, s.unreachable
	case !s.traits.Loaded:
		return a, keys{}, s.Fault(fault.BadMembrane, "%s", s.Detail)
	case !a.parcel.takesText(s.State):
		return a, keys{}, errNotNow
	}
	a.eligible = a.eligible.next(true, now)
	// The keys may take only so many rows at a time.
	if a.clears < maxClears && s.canClear(a.parcel.leftover) && (a.clears == 0 || a.eligible.reached(flicker/2, now)) {
		return awaitingInput{parcel: a.parcel, clears: a.clears + 1}, keys{clear: true}, nil
	}
	switch obstacle := a.obstacle(s); {
	case obstacle != "" && a.eligible.reached(flicker, now):
		return a, keys{}, Obstacle{s.Fault(fault.Failed, "%s", obstacle)}
	case obstacle != "":
		return a, keys{}, nil
	case s.State == membrane.Unknown:
		return finished{result: Typed}, keys{paste: true, enter: true}, nil
	}
	return awaitingEcho{parcel: a.parcel, before: s}, keys{paste: true}, nil
}

// draftIs reports whether the box holds that text, or a part of it, or what the CLI shows in its place. text may be only a start.
func (s sight) draftIs(text string) bool {
	if s.draft == "" || text == "" {
		return s.outgrownBy(text)
	}
	folded, _ := regexp.MatchString(`\A\s*(?:`+s.traits.Input.Folded+`)\s*\z`, s.draft) // checked when the membrane was loaded
	shown, known := ledger.Fingerprint(s.draft), ledger.Fingerprint(text)
	startsAlike := ledger.IsCut(text) && known != "" && strings.HasPrefix(shown, known)
	return folded || shown != "" && strings.Contains(known, shown) || startsAlike
}

func (s sight) canClear(text string) bool {
	return s.State == membrane.Idle && len(s.traits.Input.Clear) > 0 && s.draftIs(text)
}

// obstacle returns what is in the way of a paste, or "".
func (a awaitingInput) obstacle(s sight) string {
	switch {
	case s.draft != "":
		return draftObstacle(s.Name, s.draft)
	case a.parcel.Force || !s.traits.HasRules:
		return ""
	case s.State == membrane.Unknown:
		return fmt.Sprintf("%s's state is unknown, so it could be at a dialog; see `spawn read %[1]s`, and use --force to type anyway", s.Name)
	case !s.boxVisible && s.traits.Input.Box != "":
		return fmt.Sprintf("%s's input box is not on its screen, so a menu may be open; see `spawn read %[1]s`, and use --force to type anyway", s.Name)
	}
	return ""
}

func draftObstacle(name, draft string) string {
	return fmt.Sprintf("%s has an unsent draft in its box (%.60q); send or clear it in `spawn attach %[1]s`", name, plain.Line(draft))
}

// awaitingEcho waits for the paste to show. A dialog may have opened instead, and Enter would answer it.
type awaitingEcho struct {
	parcel parcel
	before sight // the last before the paste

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
	changed := s.screen != a.before.screen
	return s.draft != "" || changed && (!a.before.boxVisible || s.outgrownBy(a.parcel.text))
}

// outgrownBy reports that the text has pushed its box off the screen, so that it is known only by its own last words.
func (s sight) outgrownBy(text string) bool {
	const length = 60 // bytes
	if s.boxVisible {
		return false
	}
	text = ledger.Fingerprint(text)
	lastWords, screen := text[max(len(text)-length, 0):], ledger.Fingerprint(s.screen)
	switch s.State {
	case membrane.Idle:
		return len(lastWords) == length && strings.Contains(screen, lastWords)
	case membrane.Unknown: // it could be a dialog that quotes them
		return lastWords != "" && strings.HasSuffix(screen, lastWords)
	}
	return false
}

// proof picks the best evidence that the agent can give of having taken the text.
func (a awaitingEcho) proof(s sight) phase {
	since := sinceEnter{hasBox: a.before.boxVisible, before: s}
	switch {
	case a.parcel.Command:
		return provingCommand{since}
	case s.traits.Reads:
		return provingByTranscript{sinceEnter: since}
	}
	return provingByScreen{since}
}
