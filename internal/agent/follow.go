package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/membrane"
)

// Pace is how eagerly to follow an agent. A look runs tmux, so looks back off from First to
// Last. Between them, the agent's files and process are checked each Tick, which costs next
// to nothing, and any change there brings a look at once.
type Pace struct{ First, Last, Tick time.Duration }

var (
	eager   = Pace{First: 4 * time.Millisecond, Last: 50 * time.Millisecond, Tick: 10 * time.Millisecond}
	patient = Pace{First: 40 * time.Millisecond, Last: 1500 * time.Millisecond, Tick: 60 * time.Millisecond}
)

// Follow looks at an agent until done says to stop. The last look comes with any error.
func (s *Supervisor) Follow(ctx context.Context, name string, pace Pace, done func(*Look) (bool, error)) (*Look, error) {
	return s.follow(ctx, name, pace, gaze{}, done)
}

func (s *Supervisor) follow(ctx context.Context, name string, pace Pace, g gaze, done func(*Look) (bool, error)) (*Look, error) {
	var last *Look
	for pause := pace.First; ; pause = min(2*pause, pace.Last) {
		var before stamp // taken first, so that a change during the look is not missed
		if last != nil {
			before = s.stamp(last)
		}
		l, err := s.lookAt(name, g)
		if err != nil {
			return last, err
		}
		if stop, err := done(l); stop || err != nil {
			return l, err
		}
		if last == nil {
			before = s.stamp(l)
		}
		last = l
		for wake := time.Now().Add(pause); time.Now().Before(wake); {
			select {
			case <-ctx.Done():
				return l, ctx.Err()
			case <-time.After(min(pace.Tick, time.Until(wake))):
			}
			if s.stamp(l) != before {
				pause = pace.First / 2
				break
			}
		}
	}
}

// stamp changes when the agent's state probably has.
type stamp struct {
	record, signal, transcript int64
	alive                      bool
}

func (s *Supervisor) stamp(l *Look) stamp {
	return stamp{
		record:     modified(s.Store.File(l.Name)),
		signal:     modified(l.signal.File),
		transcript: modified(l.Record.Conversation.Transcript),
		alive:      l.Record.Run.Process.Alive(),
	}
}

func modified(path string) int64 {
	if path == "" {
		return 0
	}
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

// calm tells rest from the gap between one turn and a queued one, which looks like it.
type calm struct{ since time.Time }

func (c *calm) holds(l *Look) bool {
	const gap = 150 * time.Millisecond
	if l.State != membrane.Idle {
		c.since = time.Time{}
		return false
	}
	if c.since.IsZero() {
		c.since = time.Now()
	}
	changed := time.Unix(0, max(modified(l.signal.File), modified(l.Record.Conversation.Transcript)))
	return time.Since(changed) > gap || time.Since(c.since) > gap
}

// Wait returns when the agent is in that state. Being blocked, or having ended, is an error otherwise.
func (s *Supervisor) Wait(ctx context.Context, name string, want membrane.State, note func(string)) (Status, error) {
	var rest calm
	l, err := s.Follow(ctx, name, patient, func(l *Look) (bool, error) {
		if l.State != membrane.Starting {
			s.Providers.Trim()
		}
		switch atRest := rest.holds(l); {
		case l.State == want:
			return atRest || want != membrane.Idle, nil
		case l.State.Over():
			return true, l.NotRunning()
		case l.State == membrane.Blocked:
			return true, l.AtDialog()
		case !l.hasRules() && !want.Over() && want != membrane.Unknown && note != nil:
			note(fmt.Sprintf("%s has no state rules, so %s is never %s, and this waits until it ends", l.Provider, name, want))
			note = nil
		}
		return false, nil
	})
	if l == nil {
		return Status{}, err
	}
	return l.Status, l.timedOut(err, "")
}

// timedOut says where things stood when the time ran out.
func (l *Look) timedOut(err error, consequence string) error {
	if l != nil && errors.Is(err, context.DeadlineExceeded) {
		return l.Fault(fault.Timeout, "timed out, and %s is %s%s", l.Name, l.Summary(), consequence)
	}
	return err
}

// AwaitReady follows an agent that was just launched until it is ready, at a dialog, or
// has ended. One that is none of these after 3 s is returned as it is.
func (s *Supervisor) AwaitReady(ctx context.Context, name string) (*Look, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	pace := Pace{First: 20 * time.Millisecond, Last: 100 * time.Millisecond, Tick: 10 * time.Millisecond}
	l, err := s.Follow(ctx, name, pace, func(l *Look) (bool, error) {
		return l.State != membrane.Starting && (l.State != membrane.Unknown || !l.hasRules()), nil
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return l, nil
	case err != nil:
		return nil, err
	case l.State == membrane.Blocked:
		return l, l.AtDialog()
	case l.Failed():
		return l, s.Died(l.Status)
	}
	return l, nil
}
