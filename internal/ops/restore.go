package ops

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/state"
)

// RestoreRequest asks for the agents that a shutdown, a crash or an unfinished restart took.
type RestoreRequest struct{ Host string }

// Restore returns the agents that it has relaunched, beside the errors of the others. One that is running by then
// is left alone. One of which it cannot tell whether a person ended it is named in a note.
func (o *Ops) Restore(ctx context.Context, c caller.Caller, req RestoreRequest) ([]agent.Status, error) {
	if elsewhere(c, req.Host) {
		return forward[[]agent.Status](ctx, o, c, req.Host, restoreVerb, req)
	}
	looks, unreadable, err := o.looker(c).RefreshMany(ctx, nil)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(looks, func(a, b *state.Look) int { return cmp.Compare(a.Name, b.Name) })
	r := &restoring{ops: o, caller: c, who: o.identify(ctx, c)}
	for name, err := range unreadable {
		r.add(name, agent.Status{}, err)
	}
	var lost, doubtful []*state.Look
	for _, look := range looks {
		switch blind := look.Blind(); {
		case blind != nil:
			r.add(look.Name, look.Status, blind)
		case look.Verdict() == state.Restore:
			lost = append(lost, look)
		case look.Verdict() == state.Mention, look.State.Over() && look.Record.End == nil:
			doubtful = append(doubtful, look)
		}
	}
	if len(lost) == 0 && len(r.failed) == 0 {
		notes.Tell(ctx, "no agent is lost, so there is nothing to restore")
	}
	r.restore(ctx, lost)
	for _, look := range doubtful {
		notes.Tellf(ctx, "%s, and whether that was meant cannot be told; `spawn restart %s` resumes it, and `spawn stop %[2]s` leaves it be", look.Sentence(), look.Name)
	}
	return r.result()
}

// startingAtOnce bounds the agents that are starting together. A real CLI takes a core for a second or more.
func startingAtOnce() int { return max(runtime.NumCPU(), 4) }

// startingTimeout is how long an agent that is not ready keeps the next one waiting.
const startingTimeout = 15 * time.Second

// restoring is one Restore under way.
type restoring struct {
	outcomes
	ops       *Ops
	caller    caller.Caller
	who       identity
	reporting sync.WaitGroup
}

// restore launches a few agents at a time, and follows all that are starting with one look.
func (r *restoring) restore(ctx context.Context, waiting []*state.Look) {
	const shortest, longest = 2 * time.Millisecond, 100 * time.Millisecond
	var starting, settling []string // the second have no rules, and only have to stay alive for a moment
	var pause time.Duration
	defer r.reporting.Wait()
	for len(waiting)+len(starting)+len(settling) > 0 {
		next := waiting[:min(startingAtOnce()-len(starting), len(waiting))]
		waiting = waiting[len(next):]
		pause = min(max(2*pause, shortest), longest)
		if len(next) > 0 {
			pause = 0
		}
		starting = append(starting, r.launch(ctx, next)...)
		if len(waiting) == 0 {
			starting, settling = append(starting, settling...), nil
		}
		if err := deadline.Sleep(ctx, pause); err != nil {
			r.add("", agent.Status{}, err)
			return
		}
		slow, ruleless := r.check(ctx, starting, len(waiting) > 0)
		starting, settling = slow, append(settling, ruleless...)
	}
}

// launch returns the names that are now starting.
func (r *restoring) launch(ctx context.Context, looks []*state.Look) []string {
	launched := parallel.Map(looks, len(looks), func(look *state.Look) string {
		if r.ops.runByUnit(ctx, r.caller, look.Record) {
			status, err := r.ops.startUnit(ctx, r.caller, look.Name, look.Record.Unit)
			r.add(look.Name, status, err)
			return ""
		}
		l := r.ops.newLauncher(r.caller, r.who, commandLine{"restart", look.Name}, true)
		l.onlyIfLost = true
		l.looker.Settled = func(context.Context) {} // the check of each batch sees to the watcher
		launched, err := l.launch(ctx, launch.Request{Kind: launch.Again, Name: look.Name, Detach: DetachAlways})
		if err != nil || launched.Existed {
			r.add(look.Name, launched.Agent, err)
			return ""
		}
		return look.Name
	})
	return slices.DeleteFunc(launched, func(name string) bool { return name == "" })
}

// check reports the agents that are past their start, and returns the others. With none waiting, it is as patient as a launch.
func (r *restoring) check(ctx context.Context, names []string, othersWait bool) (slow, ruleless []string) {
	if len(names) == 0 {
		return nil, nil
	}
	limit := readyTimeout
	if othersWait {
		limit = startingTimeout
	}
	records, unreadable := r.ops.store.Some(names)
	for name, err := range unreadable {
		r.add(name, agent.Status{}, err)
	}
	looker := r.ops.looker(r.caller)
	var started, starting []*state.Look
	for _, look := range looker.LookAt(ctx, records) {
		switch {
		case pastStart(look) || look.Age > limit:
			started = append(started, look)
			continue
		case look.Observation.CLI.Traits.Ruleless():
			ruleless = append(ruleless, look.Name)
		default:
			slow = append(slow, look.Name)
		}
		starting = append(starting, look)
	}
	// The next launches need not wait for these records to reach the disk.
	r.reporting.Go(func() { r.report(ctx, looker.Settle(ctx, started)) })
	looker.Settle(ctx, starting)
	return slow, ruleless
}

func (r *restoring) report(ctx context.Context, looks []*state.Look) {
	for _, look := range looks {
		err := r.ops.startError(look)
		if fault.Is(err, fault.Died) {
			r.ops.markFailedAtStart(ctx, look.Name, look.Record.Run.Mark)
		}
		r.add(look.Name, look.Status, err)
	}
}
