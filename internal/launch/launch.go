// Package launch turns what a caller asked for into one plan, and executes it:
//
//	flags + cell + record → request → membrane → plan → approval → PreLaunch → route → exec
package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/approval"
	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Launcher starts agents.
type Launcher struct {
	*agent.Supervisor
	Paths    paths.Paths
	Caller   *approval.Caller
	Terminal bool         // stdin and stdout are one
	Note     func(string) // tells the user something
}

// Order is what a caller asked for.
type Order struct {
	Target   string // CELL: a path, a name under cells/, or a name launched before
	CellFile string
	Name     string
	Flags    cell.Settings
	Prompt   string

	Fresh, NewInstance, Worktree, Detach, NoWait bool

	// Scripted detaches a launch if it has a name, since the caller wants a result back.
	Scripted bool
	// Again is for restart, restore and services: the name runs as it last did, but for Flags.
	Again bool
	// Service, with Again, prefers the cell of that name to the record.
	Service bool
	// Unit is the systemd unit that this process is the main one of.
	Unit string
	// Command is spawn's arguments, for a refusal to quote.
	Command []string
	// Verbs are spawn's commands, which a mistyped CELL may have been meant for.
	Verbs []string
	// PrintID, if set, is told the conversation's id before the launch. It is "" if not known yet.
	PrintID func(id string)
}

// Outcome is an agent that is running, or has run.
type Outcome struct {
	agent.Status
	Existed bool // it was running already
	Attach  bool // the route ends on this terminal
	Way     membrane.Way
}

// Launch starts an agent, unless its name is running. In place, it does not return.
func (l *Launcher) Launch(ctx context.Context, o Order) (Outcome, error) {
	src, err := l.resolve(o)
	if err != nil {
		return Outcome{}, err
	}
	if src.name == "" {
		return l.start(ctx, o, src, func() {})
	}
	if o.NewInstance {
		return l.launchInstance(ctx, o, src)
	}
	unlock, err := l.Store.Lock(src.name)
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	if err := l.recall(o, &src); err != nil {
		return Outcome{}, err
	}
	if src.running() {
		return l.report(o, src)
	}
	return l.start(ctx, o, src, unlock)
}

// Restart ends an agent's run, if it has one, and starts the next. All that can refuse the new run does so first.
func (l *Launcher) Restart(ctx context.Context, o Order) (Outcome, error) {
	unlock, err := l.Store.Lock(o.Name)
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	src, _, err := l.rehearse(o)
	if err != nil {
		return Outcome{}, err
	}
	if src.running() {
		run := src.last.Record.Run
		if run.Way == membrane.InPlace && run.Pane != nil && run.Pane.Session == o.Name && run.Pane.PID != run.Process.PID {
			return Outcome{}, fmt.Errorf("%s runs in a tmux session of that name which is not spawn's; stop it, and launch it there again", o.Name)
		}
		// It may have moved to another conversation, or had its first message, by the time that it ends.
		if src.basis, err = l.Stop(src.last); err != nil {
			return Outcome{}, err
		}
	}
	return l.start(ctx, o, src, unlock)
}

// rehearse makes the plan for a name that may still be running, and changes nothing.
func (l *Launcher) rehearse(o Order) (sources, *job, error) {
	src, err := l.resolve(o)
	if err == nil && src.name != "" {
		if o.NewInstance {
			src, err = l.nextInstance(o, src, 2)
		} else {
			err = l.recall(o, &src)
		}
	}
	if err != nil {
		return src, nil, err
	}
	j, err := l.prepare(o, src, true)
	if err == nil {
		err = j.refusal
	}
	return src, j, err
}

func (l *Launcher) launchInstance(ctx context.Context, o Order, base sources) (Outcome, error) {
	for n := 2; ; n++ {
		src, err := l.nextInstance(o, base, n)
		if err != nil {
			return Outcome{}, err
		}
		n = src.instance
		unlock, err := l.Store.Lock(src.name)
		if err != nil {
			return Outcome{}, err
		}
		if l.taken(src.name) {
			unlock()
			continue
		}
		outcome, err := l.start(ctx, o, src, unlock)
		if unlock(); !errors.Is(err, tmuxlaunch.ErrForeignSession) {
			return outcome, err
		}
	}
}

// report deals with a name that is running, which a launch never changes.
func (l *Launcher) report(o Order, src sources) (Outcome, error) {
	r := src.last.Record
	switch {
	case (src.explicit || src.found) && !samePath(src.cell.Path, r.Cell.Path):
		return Outcome{}, src.last.Fault(fault.Usage, "%s is running in %s, and not from %s; give this one another --name, or stop that one first", r.Name, r.Dir, src.cell.Path)
	case o.Worktree && r.Worktree == nil:
		return Outcome{}, src.last.Fault(fault.Usage, "%s is running without a worktree; stop it first, or add --new-instance", r.Name)
	}
	differences := o.Flags.Changes(r.Settings)
	for _, d := range []struct {
		flag    string
		differs bool
	}{
		{"--cwd", o.Flags.Dir != "" && !samePath(o.Flags.Dir, r.Settings.Dir)},
		{"--fresh", o.Fresh},
		{"--prompt (which `spawn send` can deliver)", o.Prompt != "" && digest(o.Prompt) != r.Run.Prompt},
	} {
		if d.differs {
			differences = append(differences, d.flag)
		}
	}
	if len(differences) > 0 {
		return Outcome{}, src.last.Fault(fault.Usage, "%s is running, and not with this %s; `spawn restart %[1]s` takes new flags", r.Name, strings.Join(differences, ", "))
	}
	if src.cell != nil && src.cell.Digest != r.Cell.Digest {
		l.Note(fmt.Sprintf("%s has changed since %s started; `spawn restart %[2]s` applies it", src.cell.Path, r.Name))
	}
	if o.Prompt != "" {
		l.Note(r.Name + " was started with that prompt, and has not been sent it again")
	}
	if o.PrintID != nil {
		o.PrintID(r.Conversation.ID)
	}
	attach := l.Terminal && !o.Detach && !o.Scripted && r.Run.Pane != nil && !l.Caller.Unwatched()
	return Outcome{Status: src.last.Status, Existed: true, Attach: attach, Way: r.Run.Way}, nil
}

// start executes the plan, and holds the name's lock until the agent is on record and executing.
func (l *Launcher) start(ctx context.Context, o Order, src sources, unlock func()) (Outcome, error) {
	j, err := l.prepare(o, src, false)
	if err != nil {
		return Outcome{}, err
	}
	l.tell(o, j)
	placed, err := l.execute(o, j, unlock)
	if unlock(); !placed {
		return Outcome{}, err
	}
	outcome := Outcome{Status: j.status(), Attach: j.route.Attach, Way: j.route.Way}
	if err == nil && !o.NoWait && !j.route.Attach && outcome.Way == membrane.InTmux {
		var ready *agent.Look
		if ready, err = l.AwaitReady(ctx, src.name); ready != nil {
			outcome.Status = ready.Status
		}
	}
	if err != nil && !fault.Is(err, fault.Dialog) && !isExit(err) {
		l.Miscarried(j.record)
	}
	return outcome, err
}

func (l *Launcher) tell(o Order, j *job) {
	for _, note := range j.notes {
		l.Note(note)
	}
	if o.PrintID != nil {
		o.PrintID(j.record.Conversation.ID)
	}
}

// Miscarried marks a run that failed at start, so that its settings do not spoil the next launch.
func (l *Launcher) Miscarried(run *record.Record) {
	_, _ = l.Store.Update(run.Name, run.Run.Mark, func(r *record.Record) {
		// A new conversation that got as far as a message is worth more than the old settings.
		prior := cmp.Or(r.Prior, &record.Record{})
		r.Stillborn = !r.Conversation.Used || r.Conversation.ID == prior.Conversation.ID
		if len(r.Loosenings) == 0 {
			prior.Grant = record.Grant{} // whoever chose to ask has given that up
		}
	})
}
