package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// launcher takes one caller's launch through its steps, under the name's lock and past the guard.
type launcher struct {
	ops     *Ops
	caller  caller.Caller
	who     identity
	looker  state.Looker
	planner launch.Planner
	command commandLine
	noWait  bool
	// onlyIfLost leaves alone an agent that somebody has stopped since restore chose it.
	onlyIfLost bool
}

func (o *Ops) newLauncher(c caller.Caller, who identity, command commandLine, noWait bool) launcher {
	looker := o.looker(c)
	looker.By = who.by
	return launcher{ops: o, caller: c, who: who, looker: looker, planner: o.planner(c, who), command: command, noWait: noWait}
}

func (l launcher) launch(ctx context.Context, req launch.Request) (Launched, error) {
	src, err := l.planner.Resolve(req)
	switch {
	case err != nil:
		return Launched{}, err
	case src.Name == "":
		return l.start(ctx, src, state.Seat{}, func() {})
	case req.NewInstance:
		return l.launchInstance(ctx, src)
	}
	unlock, err := l.ops.store.LockName(ctx, src.Name)
	if err != nil {
		return Launched{}, err
	}
	defer unlock()
	src, look, err := l.recall(ctx, src, l.looker.Refresh)
	if err != nil {
		return Launched{}, err
	}
	if src.Running {
		return l.alreadyRunning(ctx, src, look)
	}
	if l.onlyIfLost && look.Verdict() != state.Restore {
		return Launched{Agent: look.Status, Existed: true}, nil
	}
	return l.start(ctx, src, l.looker.SeatLeft(ctx, look), unlock)
}

// launchInstance tries the next number for as long as others, or tmux sessions, have taken one first.
func (l launcher) launchInstance(ctx context.Context, base launch.Sources) (Launched, error) {
	for tried := 0; ; {
		src, err := l.planner.NextInstance(base, tried)
		if err != nil {
			return Launched{}, err
		}
		tried = src.Instance
		unlock, err := l.ops.store.LockName(ctx, src.Name)
		if err != nil {
			return Launched{}, err
		}
		if l.ops.store.Has(src.Name) {
			unlock()
			continue
		}
		launched, err := l.start(ctx, src, state.Seat{}, unlock)
		unlock()
		if !errors.Is(err, tmuxlaunch.ErrForeignSession) {
			return launched, err
		}
	}
}

// restart ends an agent's run, if it has one, and starts the next. All that can refuse the new run does so first.
func (l launcher) restart(ctx context.Context, req launch.Request) (Launched, error) {
	unlock, err := l.ops.store.LockName(ctx, req.Name)
	if err != nil {
		return Launched{}, err
	}
	defer unlock()
	src, err := l.planner.Resolve(req)
	if err != nil {
		return Launched{}, err
	}
	src, look, err := l.recall(ctx, src, l.looker.Refresh)
	if err != nil {
		return Launched{}, err
	}
	if !src.Running {
		return l.start(ctx, src, l.looker.SeatLeft(ctx, look), unlock)
	}
	p, err := l.prepare(ctx, src)
	if err != nil {
		return Launched{}, err
	}
	next := p.plan.Record()
	next.Ledger = look.Record.Ledger
	release, err := l.ops.store.Reserve(next, p.plan.Files)
	if err != nil {
		return Launched{}, look.Fault(fault.Failed, "%s is untouched, since its next record could not be written: %v", req.Name, err)
	}
	stopped, seat, err := l.looker.StopForRestart(ctx, look)
	release()
	if err != nil {
		return Launched{}, err
	}
	// It may have moved to another conversation, or had its first message, by the time that it ended.
	src.Last, src.Basis = stopped.Record, stopped.Record
	launched, err := l.start(context.WithoutCancel(ctx), src, seat, unlock)
	if err != nil && !fault.Is(err, fault.Dialog) {
		err = fmt.Errorf("%w\n%s is not running now; `spawn restore` tries again with its earlier settings", err, req.Name)
	}
	return launched, err
}

// lookFunc is Look or Refresh.
type lookFunc func(context.Context, string, state.Options) (*state.Look, error)

// recall adds what the name's record says. The look is nil if it has none.
func (l launcher) recall(ctx context.Context, src launch.Sources, lookAt lookFunc) (launch.Sources, *state.Look, error) {
	look, err := lookAt(ctx, src.Name, state.Options{})
	if fault.Is(err, fault.NoSuchAgent) && (!src.Request.Repeats() || src.Cell != nil) {
		return src, nil, nil
	} else if err != nil {
		return src, nil, err
	}
	src, err = l.planner.Recall(src, look.Record, !look.State.Over() && !look.Orphaned())
	return src, look, err
}

// peek returns the sources that a launch would have, and changes nothing.
func (l launcher) peek(ctx context.Context, req launch.Request) (launch.Sources, error) {
	src, err := l.planner.Resolve(req)
	switch {
	case err != nil, src.Name == "":
		return src, err
	case req.NewInstance:
		return l.planner.NextInstance(src, 0)
	}
	src, _, err = l.recall(ctx, src, l.looker.Look)
	return src, err
}

func (l launcher) alreadyRunning(ctx context.Context, src launch.Sources, look *state.Look) (Launched, error) {
	if err := look.Blind(); err != nil {
		return Launched{}, err
	}
	told, err := src.AgreesWithRun()
	if err != nil {
		return Launched{}, look.Fault(fault.Usage, "%v", err)
	}
	notes.Tell(ctx, told...)
	run := look.Record.Run
	attach := l.caller.Terminal.Interactive() && src.Request.Detach == launch.DetachNever && run.Pane != nil && !unwatched(ctx, l.caller)
	return Launched{Agent: look.Status, Existed: true, Way: run.Way, FirstID: look.Conversation, Attach: attach}, nil
}

// permitted is a plan with its route, and why it may run.
type permitted struct {
	plan  launch.Plan
	route launch.Route
	grant record.Grant
}

func (p permitted) tell(ctx context.Context) {
	notes.Tell(ctx, p.plan.Notes...)
	notes.Tell(ctx, p.route.Notes...)
}

// prepare changes nothing. If it is only the guard that refuses, the plan and route come with the error.
func (l launcher) prepare(ctx context.Context, src launch.Sources) (permitted, error) {
	choice, err := l.planner.Choose(ctx, src)
	if err != nil {
		return permitted{}, err
	}
	plan, err := l.planner.Plan(ctx, choice)
	if err != nil {
		return permitted{}, err
	}
	route, err := l.planner.Route(ctx, plan)
	if err != nil {
		return permitted{}, err
	}
	grant, err := l.ops.permit(ctx, l.caller, l.who, choice, l.command)
	return permitted{plan, route, grant}, err
}

// start executes the plan, and calls unlock once the agent is on record and executing.
func (l launcher) start(ctx context.Context, src launch.Sources, seat state.Seat, unlock func()) (Launched, error) {
	p, err := l.prepare(ctx, src)
	if err != nil {
		return Launched{}, err
	}
	if p.plan, err = l.planner.Prepare(ctx, p.plan); err != nil {
		return Launched{}, err
	}
	p.tell(ctx)
	if err := l.closeLastRun(ctx, src.Last); err != nil {
		return Launched{}, err
	}
	p.route.Seat = seat
	r, err := l.planner.Execute(ctx, p.plan, p.route, p.grant)
	unlock()
	if r == nil {
		return Launched{}, err
	}
	l.looker.Settled(ctx)
	launched := Launched{Agent: l.looker.Status(r), Way: r.Run.Way, FirstID: r.Conversation.ID}
	launched.Agent.State = membrane.Starting
	switch {
	case err != nil:
	case r.Run.Way == membrane.InPlace:
		launched.Exec = &InPlace{Command: l.planner.Command(p.plan), Name: r.Name, Mark: r.Run.Mark}
	case p.route.Attach:
		launched.Attach = true
	case r.Run.Way == membrane.InTmux && !l.noWait:
		launched, err = l.awaitReady(ctx, launched)
	}
	if err != nil && !fault.Is(err, fault.Dialog) && ctx.Err() == nil {
		l.ops.markFailedAtStart(ctx, r.Name, r.Run.Mark)
	}
	return launched, err
}

// closeLastRun is for an agent that outlived its terminal, since a name never runs twice. It may have ended by itself since the look.
func (l launcher) closeLastRun(ctx context.Context, last *record.Record) error {
	if last == nil || last.Run.Process.Is(l.caller.Process()) {
		return nil
	}
	alive := last.Run.Process.Alive()
	if alive {
		if err := l.looker.EndProcesses(ctx, last); err != nil {
			return err
		}
	}
	if alive || last.End == nil {
		_, _ = l.looker.Refresh(ctx, last.Name, state.Options{}) // or the launch closes its books, without the transcript
	}
	return nil
}

// readyTimeout is how long a launch waits for its agent, and how soon a failure counts as one at start.
const readyTimeout = 3 * time.Second

// awaitReady follows a new agent until it is ready, at a dialog, or has ended. One that is none of these in time is returned as it is.
func (l launcher) awaitReady(ctx context.Context, launched Launched) (Launched, error) {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	pace := state.Pace{First: 20 * time.Millisecond, Last: 100 * time.Millisecond, Tick: 10 * time.Millisecond}
	look, err := l.looker.Follow(ctx, launched.Agent.Name, state.Watch{Pace: pace}, func(look *state.Look) (bool, error) {
		return pastStart(look), nil
	})
	if look == nil || err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return launched, err
	}
	launched.Agent = look.Status
	return launched, l.ops.startError(look)
}

// pastStart does not count a state that cannot be read yet.
func pastStart(look *state.Look) bool {
	unreadable := look.State == membrane.Unknown && !look.Observation.CLI.Traits.Ruleless()
	return look.State != membrane.Starting && !unreadable
}

// startError is that of a launch whose agent looks like this.
func (o *Ops) startError(look *state.Look) error {
	switch {
	case look.State == membrane.Blocked:
		return look.AtDialog()
	case look.Failed():
		return look.Died(o.store.Output(look.Name))
	}
	return nil
}

func (o *Ops) markFailedAtStart(ctx context.Context, name, mark string) {
	err := o.store.UpdateRun(ctx, name, mark, launch.MarkFailedAtStart)
	if err != nil && !errors.Is(err, record.ErrOtherRun) && !fault.Is(err, fault.NoSuchAgent) {
		notes.Tellf(ctx, "cannot put on record that %s failed at start, so its next launch keeps these settings: %v", name, err)
	}
}
