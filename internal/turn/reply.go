package turn

import (
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

// awaitingReply follows the turn that a message started to its end.
type awaitingReply struct {
	message  Message
	result   Result
	progress progress

	idle  state.IdleDebounce
	ended stopwatch // the transcript has shown the end
}

func (awaitingReply) stage() stage { return taken }

func (a awaitingReply) step(s sight, now time.Time) (phase, keys, error) {
	a.idle = a.idle.Next(s.State, s.lastWrite, now)
	a.progress = a.progress.after(s.events)
	a.ended = a.ended.next(a.progress.over, now)
	reads := s.traits.Reads && !a.message.Command
	switch {
	case a.progress.over:
		// The next command should not find the agent still working.
		if s.State != membrane.Working || a.progress.overtaken || a.ended.reached(transcriptLag, now) {
			return a.finish(s)
		}
	case s.State == membrane.Blocked:
		return a, keys{}, s.AtDialog()
	case s.State.Over():
		return a, keys{}, s.NotRunning()
	case a.idle.AtRest && !reads:
		return a.finish(s)
	case a.idle.AtRest && now.Sub(a.idle.Since) > transcriptLag:
		// An agent that is interrupted early writes no end.
		if a.progress.reply() == "" {
			return a, keys{}, fmt.Errorf("%s's turn ended without a reply; see `spawn read %[1]s`", s.Name)
		}
		return a.finish(s)
	}
	return a, keys{}, nil
}

func (a awaitingReply) finish(s sight) (phase, keys, error) {
	if a.progress.failure != "" {
		return a, keys{}, s.Fault(fault.Failed, "%s's turn failed: %s", s.Name, a.progress.failure)
	}
	return finished{result: a.result, reply: a.progress.reply()}, keys{}, nil
}
