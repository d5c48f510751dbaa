package watcher

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/notify"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
)

const (
	tick = 50 * time.Millisecond
	// restingTick is for while no agent has work due. A wake-up is most of what the watcher then costs.
	restingTick = 125 * time.Millisecond
	// rollCall is how often the agents that have nothing due are listed again.
	rollCall = time.Second
	// linger spares a start for each of a run of short turns.
	linger = time.Second
)

// The paces. A crash reaches the journal through tmux's hook, and a prompt at the keyboard through the CLI's, whatever the pace.
var (
	resting  = state.Pace{First: time.Second, Last: 10 * time.Second, Tick: time.Second}
	inTurn   = state.Pace{First: tick, Last: 2 * time.Second}
	onScreen = state.Pace{First: tick, Last: 4 * tick} // no file tells of a change
)

func paceOf(look *state.Look) state.Pace {
	switch reset, _ := look.Record.Ledger.ResetDue(); {
	case !look.Record.Due(), look.Record.AwaitsReset() && time.Until(reset) > 2*resting.Last:
		return resting
	case look.State == membrane.Working && !look.Observation.CLI.Traits.Reads:
		return onScreen
	}
	return inTurn
}

// Watcher is one that is about to serve.
type Watcher struct {
	Looker   state.Looker
	Notifier notify.Notifier
	Self     proc.ID
}

// Serve returns when nothing is owed, or at once if another watcher is running.
func (w Watcher) Serve(ctx context.Context) error {
	troubles := &troubles{store: w.Looker.Store, logged: map[string]time.Time{}}
	ctx = notes.Listen(ctx, func(note string) { troubles.log("", note) })
	s := &serving{
		Watcher: w, troubles: troubles, runner: notify.NewRunner(w.Notifier),
		crowd: state.Crowd{Looker: w.Looker, PaceOf: paceOf}, deliveries: newDeliveries(w.Looker, troubles),
		agents: map[string]watched{},
	}
	for {
		held, err := w.Looker.Store.LockWatcher(ctx, w.Self)
		if held == nil {
			return err
		}
		err = s.work(ctx, held)
		held.Unlock()
		// A command that left work just now saw the lock held, and started nobody.
		if err != nil || !s.owed(s.roll(true)) {
			return err
		}
	}
}

type serving struct {
	Watcher
	troubles   *troubles
	runner     *notify.Runner
	crowd      state.Crowd
	deliveries *deliveries

	roster       record.Roster
	due, running []string
	called       time.Time // when running was listed
	agents       map[string]watched
}

// watched is what the watcher remembers of an agent from one look to the next.
type watched struct {
	hopeless bool // this process cannot see it, or cannot write for it, and must not stay for it
	ended    bool
	orphaned time.Time // since when it has had no pane
}

var errFolderGone = errors.New("the state folder has gone")

func (s *serving) work(ctx context.Context, held *record.WatcherLock) error {
	for lastWork := time.Now(); time.Since(lastWork) < linger; {
		full := time.Since(s.called) >= rollCall
		if full && !held.Stands() {
			return errFolderGone
		}
		names := s.roll(full)
		for _, name := range s.deliveries.ended() {
			s.crowd.Wake(name)
		}
		looks, unreadable := s.crowd.Refresh(ctx, names)
		for _, look := range looks {
			s.attend(ctx, look)
		}
		for name := range unreadable {
			s.tidy(ctx, name)
			s.agents[name] = watched{hopeless: true}
		}
		s.runner.Tick(ctx)
		if s.owed(names) {
			lastWork = time.Now()
		}
		if full {
			s.Looker.Providers.Trim(ctx)
			maps.DeleteFunc(s.agents, func(name string, _ watched) bool { return !slices.Contains(names, name) })
		}
		pause := tick
		if len(s.due) == 0 {
			pause = restingTick
		}
		if err := deadline.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// roll returns the names to watch: those with work due, and if anybody is to be notified, all that are running.
func (s *serving) roll(full bool) []string {
	store := s.Looker.Store
	due := store.Due()
	for _, name := range due {
		if _, known := slices.BinarySearch(s.due, name); !known {
			s.crowd.Wake(name)
			delete(s.agents, name)
		}
	}
	s.due = due
	if full {
		s.running, s.called = nil, time.Now()
		if s.Notifier.Configured() {
			s.running = s.roster.Names(store)
		}
	}
	if len(due) == 0 {
		return s.running
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(due, s.running))))
}

func (s *serving) owed(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !s.agents[name].hopeless }) || s.deliveries.busy() || s.runner.Busy()
}

func (s *serving) attend(ctx context.Context, look *state.Look) {
	const hangUpTime = 15 * time.Second // a CLI can take more than 5 s to leave
	was := s.agents[look.Name]
	now := watched{hopeless: look.Observation.Process.Blind != "", ended: look.Record.End != nil}
	_, due := slices.BinarySearch(s.due, look.Name)
	// The transaction that ends either takes the name off its list, unless that is cut short.
	if due && !look.Record.Due() || was.ended && now.ended {
		now.hopeless = !s.tidy(ctx, look.Name) || now.hopeless
	}
	if look.Orphaned() {
		now.orphaned = cmp.Or(was.orphaned, time.Now())
	}
	if look.Orphaned() && time.Since(now.orphaned) > hangUpTime {
		s.troubles.log(look.Name, look.Detail) // no end will tell of it
	}
	s.agents[look.Name] = now
	s.deliveries.start(ctx, look)
}

func (s *serving) tidy(ctx context.Context, name string) (ok bool) {
	err := s.Looker.Store.Tidy(ctx, name)
	if err != nil {
		s.troubles.log(name, err.Error())
	}
	return err == nil
}
