package turn

import (
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// A delivery is a state machine that does no I/O and reads no clock. It moves only forward,
// so the text is pasted once, and submitted once:
//
//	awaitingInput ─paste→ awaitingEcho ─Enter→ provingByTranscript ┐
//	      │                    ↑               provingByScreen     ├→ finished
//	      │                recovering ───────┐ provingCommand      │
//	      └── where the state cannot be seen ┴─────────────────────┘
type phase interface {
	// step takes in one sight, and returns the phase that follows, which may be this one, and the keys for that move.
	step(s sight, now time.Time) (phase, keys, error)
	stage() stage
}

func firstPhase(p parcel) phase {
	if p.Typed {
		return recovering{parcel: p}
	}
	return awaitingInput{parcel: p}
}

// stage is how far the text has got.
type stage int

const (
	untyped stage = iota
	inDoubt
	pasted
	entered
	over
)

// keys are what to type before the next step.
type keys struct{ clear, paste, enter bool }

// sight is what a delivery knows of the agent at one moment.
type sight struct {
	agent.Status
	traits      state.Traits
	unreachable error // why keys would not reach the agent

	screen     string
	draft      string // the text in the input box
	boxVisible bool

	written bool // its transcript has shown the prompt
}

func (s sight) busy() bool { return s.State == membrane.Working || s.State == membrane.Blocked }

// stopwatch says how long a condition has held without a break.
type stopwatch struct{ since time.Time }

func (w stopwatch) next(holds bool, now time.Time) stopwatch {
	switch {
	case !holds:
		return stopwatch{}
	case w.since.IsZero():
		return stopwatch{now}
	}
	return w
}

// reached reports whether the condition holds, and has for that long.
func (w stopwatch) reached(d time.Duration, now time.Time) bool {
	return !w.since.IsZero() && now.Sub(w.since) >= d
}

// finished is the last phase.
type finished struct {
	result Result // empty if the agent does not have the text
	seen   bool   // its turn was seen to begin
	doubt  bool   // nothing shows whether it has the text
}

func (f finished) step(sight, time.Time) (phase, keys, error) { return f, keys{}, nil }
func (finished) stage() stage                                 { return over }
