package state

import (
	"context"
	"os"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/membrane"
)

// Pace is how eagerly to follow an agent. A look runs tmux, so looks back off from First to
// Last. Between them, the agent's files and process are checked each Tick, which costs next
// to nothing, and any change there brings a look at once.
type Pace struct{ First, Last, Tick time.Duration }

// The paces for a change that is due at any moment, and for one that may be hours away.
var (
	Eager   = Pace{First: 4 * time.Millisecond, Last: 50 * time.Millisecond, Tick: 10 * time.Millisecond}
	Patient = Pace{First: 40 * time.Millisecond, Last: 1500 * time.Millisecond, Tick: 60 * time.Millisecond}
)

// Watch says how to follow an agent.
type Watch struct {
	Pace   Pace
	Screen bool
	// OnScreen, if set, is the longest pause for an agent with no transcript, since no file tells of its changes.
	OnScreen time.Duration
	// AtLeastUntil goes on past the context's deadline until then, for as long as tmux answers promptly.
	AtLeastUntil time.Time
}

// Follow refreshes an agent until done returns true or an error, or ctx ends. It makes one look however little
// time there is. It returns the latest look with any error, so that a caller can say where things stood; that is
// nil only if the record could never be read.
func (l Looker) Follow(ctx context.Context, name string, w Watch, done func(*Look) (bool, error)) (*Look, error) {
	sleeping := ctx
	if at, limited := ctx.Deadline(); limited && at.Before(w.AtLeastUntil) {
		var cancel context.CancelFunc
		sleeping, cancel = deadline.Extend(ctx, min(w.AtLeastUntil.Sub(at), time.Until(w.AtLeastUntil)))
		defer cancel()
	}
	var last *Look
	for pause := w.Pace.First; ; {
		var before stamp // taken first, so that a change during the look is not missed
		if last != nil {
			before = l.stamp(last)
		}
		look, err := l.refreshInTime(ctx, name, Options{Screen: w.Screen})
		if look == nil {
			return last, err
		} else if err != nil {
			return look, err
		}
		if finished, err := done(look); finished || err != nil {
			return look, err
		}
		if last == nil {
			before = l.stamp(look)
		}
		last = look
		if w.OnScreen > 0 && !look.Observation.CLI.Traits.Reads {
			pause = min(pause, w.OnScreen)
		}
		tick := w.Pace.Tick
		if look.settling() {
			tick = min(tick, Eager.First)
		}
		changed, err := l.sleepUntilChange(sleeping, look, before, look.within(pause), tick)
		if err != nil {
			return look, err
		}
		pause = w.Pace.after(pause, changed)
	}
}

// after returns the pause that follows one, which a change may have cut short.
func (p Pace) after(pause time.Duration, changed bool) time.Duration {
	if changed {
		return p.First
	}
	return min(max(2*pause, p.First), p.Last)
}

// settling reports that the agent has just gone idle, and that the end of its turn is about to show.
func (l *Look) settling() bool {
	since := l.Record.Ledger.IdleSince
	return !since.IsZero() && time.Since(since) < time.Second
}

// within cuts a pause short for a ledger that is timing something, since no file will change when that time is up.
func (l *Look) within(pause time.Duration) time.Duration {
	const longest, shortest = 250 * time.Millisecond, 40 * time.Millisecond
	books := l.Record.Ledger
	switch {
	case l.settling():
		return min(pause, shortest)
	case books.Dialog != nil && !books.Dialog.Announced:
		return min(pause, longest)
	}
	return pause
}

// refreshInTime returns an error beside a look that was cut short.
func (l Looker) refreshInTime(ctx context.Context, name string, opts Options) (*Look, error) {
	ctx, cancel := deadline.Extend(ctx, deadline.Overtime)
	defer cancel()
	look, err := l.Refresh(ctx, name, opts)
	if err == nil && look.State == membrane.Unknown {
		err = ctx.Err()
	}
	return look, err
}

func (l Looker) sleepUntilChange(ctx context.Context, look *Look, before stamp, pause, tick time.Duration) (changed bool, err error) {
	for wake := time.Now().Add(pause); time.Now().Before(wake); {
		if err := deadline.Sleep(ctx, min(tick, time.Until(wake))); err != nil {
			return false, err
		}
		if l.stamp(look) != before {
			return true, nil
		}
	}
	return false, nil
}

// stamp changes when the agent's state probably has.
type stamp struct {
	record, signal, transcript, subAgents int64
	alive                                 bool
}

func (l Looker) stamp(look *Look) stamp {
	var subAgents int64
	for _, mark := range look.Record.Ledger.Place.SubAgents {
		subAgents = max(subAgents, modified(mark.Path))
	}
	var log int64 // a database's
	if c := look.Record.Conversation; len(c.Printer) > 0 {
		log = modified(c.Transcript + "-wal")
	}
	return stamp{
		subAgents:  subAgents,
		record:     modified(l.Store.File(look.Name)),
		signal:     modified(look.Observation.CLI.Signal.File),
		transcript: max(log, modified(look.Record.Conversation.Transcript)),
		alive:      look.Record.Run.Process.Alive(),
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

// LastWrite returns when the agent last wrote its signal or its transcript.
func (l *Look) LastWrite() time.Time {
	return time.Unix(0, max(modified(l.Observation.CLI.Signal.File), modified(l.Record.Conversation.Transcript)))
}

// IdleDebounce tells rest from the gap between one turn and a queued one, which looks like it.
type IdleDebounce struct {
	Since  time.Time // when the agent was first seen idle; zero if it is not
	AtRest bool
}

// Next takes in one look.
func (d IdleDebounce) Next(state membrane.State, lastWrite, now time.Time) IdleDebounce {
	const gap = 150 * time.Millisecond
	if state != membrane.Idle {
		return IdleDebounce{}
	}
	if d.Since.IsZero() {
		d.Since = now
	}
	d.AtRest = now.Sub(lastWrite) > gap || now.Sub(d.Since) > gap
	return d
}
