package turn

import (
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// A delivery is a state machine that does no I/O and reads no clock. It moves only forward,
// so the text is pasted once, and Enter is pressed once:
//
//	awaitingInput ─paste→ awaitingEcho ─Enter→ provingByTranscript ┐
//	      │                                    provingByScreen     ├→ awaitingReply → finished
//	      │                                    provingCommand      │  (only with Wait)
//	      └── paste and Enter, where the state cannot be seen ─────┘
type phase interface {
	// step takes in one sight, and returns the phase that follows, which may be this one, and the keys for that move.
	step(s sight, now time.Time) (phase, keys, error)
	stage() stage
}

// stage is how far the text has got.
type stage int

const (
	untyped stage = iota
	pasted
	entered
	taken
	over
)

// keys are what to type on the way to the next phase.
type keys struct{ paste, enter bool }

// sight is what a delivery knows of the agent at one moment.
type sight struct {
	agent.Status
	traits      state.Traits
	unreachable error // why keys would not reach the agent

	screen     string
	draft      string // the text in the input box
	boxVisible bool

	lastWrite time.Time        // of the agent's signal or transcript
	events    []membrane.Event // in its transcript since the last sight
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

// delivered returns the phase that follows once the agent has the text.
func delivered(m Message, result Result, p progress) phase {
	if m.Wait {
		return awaitingReply{message: m, result: result, progress: p}
	}
	return finished{result: result}
}

// finished is the last phase.
type finished struct {
	result Result
	reply  string
}

func (f finished) step(sight, time.Time) (phase, keys, error) { return f, keys{}, nil }
func (finished) stage() stage                                 { return over }
