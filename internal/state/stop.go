package state

import (
	"context"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/tmuxlaunch"
)

// stopGrace is how long an agent gets to save its work.
const stopGrace = 5 * time.Second

// Outcome is an agent after a stop, or why it could not be stopped.
type Outcome struct {
	Look *Look
	Err  error
}

// Stop ends agents and all that they started, with a few calls to tmux however many they are. restore leaves them alone from
// then on. An outcome has no error only if the agent's process is gone. The caller holds each name's lock.
func (l Looker) Stop(ctx context.Context, looks []*Look) []Outcome {
	outcomes := make([]Outcome, len(looks))
	var seen []*Look
	for i, look := range looks {
		outcomes[i] = Outcome{Look: look, Err: look.Blind()}
		if outcomes[i].Err == nil {
			seen = append(seen, look)
		}
	}
	held := l.hold(ctx, seen)
	parallel.Each(len(seen), writers, func(i int) {
		// An agent must be stoppable on a full disk too.
		if err := l.announceStop(ctx, seen[i], held[seen[i].Name].History); err != nil {
			l.noteUnrecordedStop(ctx, seen[i], err)
		}
	})
	ended := l.end(ctx, seen)
	var dead []*Look
	for i, look := range looks {
		if outcomes[i].Err != nil {
			continue
		}
		outcomes[i] = ended[look.Name]
		if outcomes[i].Err == nil && held[look.Name].Found {
			dead = append(dead, look)
		}
	}
	l.closePanes(ctx, dead)
	return outcomes
}

// hold keeps the agents' own panes from reporting their deaths one by one, and takes each pane's output,
// since a full-screen CLI clears that as it leaves. Only an agent's own pane is Found.
func (l Looker) hold(ctx context.Context, looks []*Look) map[string]tmuxlaunch.Held {
	held := map[string]tmuxlaunch.Held{}
	var own []*Look
	for _, look := range looks {
		switch found := look.Observation.Tmux.View.Found; {
		case found && look.Record.Run.OwnsPane(), look.awaitsRestart():
			own = append(own, look)
		case found:
			history, _ := l.Tmux.History(ctx, *look.Record.Run.Pane) // the stop matters more than its output
			held[look.Name] = tmuxlaunch.Held{History: history}
		}
	}
	for _, neighbours := range byServer(own, runOfLook) {
		panes, _ := l.Tmux.Hold(ctx, panesOf(neighbours), true) // the hook of a pane that is not held closes it
		for i, pane := range panes {
			held[neighbours[i].Name] = pane
		}
	}
	return held
}

// awaitsRestart reports that the agent's pane may be on hold still, from a restart that was never finished.
func (l *Look) awaitsRestart() bool {
	end := l.Record.End
	return end != nil && end.Cause == record.Restart && l.Observation.Tmux.ServerAlive && l.Record.Run.Pane != nil
}

func (l Looker) announceStop(ctx context.Context, look *Look, output string) error {
	return l.Store.UpdateRun(ctx, look.Name, look.Record.Run.Mark, func(r *record.Record) {
		l.saveOutput(ctx, r.Name, output)
		if r.End == nil || look.Observation.Process.Alive {
			r.AskStop(l.By, false, time.Now())
			return
		}
		end := dismissed(*r.End)
		if end.State != r.End.State {
			r.Run.StoppedBy, end.At = l.By, time.Now()
		}
		r.SetEnd(*end, ledger.Ending{})
		if r.FailedAtStart && r.Prior != nil && r.Prior.End != nil {
			r.Prior.End = dismissed(*r.Prior.End)
		}
	})
}

func (l Looker) noteUnrecordedStop(ctx context.Context, look *Look, err error) {
	note := fmt.Sprintf("cannot put the stop of %s on record: %v", look.Name, withoutPath(err))
	if l.Store.LeaveClosed(look.Name, look.Record.Run.Mark) != nil {
		note += "; `spawn restore` may start it again, unless you repeat the stop once that is mended"
	}
	notes.Tell(ctx, note)
}

// end ends the runs' processes, and returns each agent as it then is, by name.
func (l Looker) end(ctx context.Context, looks []*Look) map[string]Outcome {
	endings := make([]proc.Ending, len(looks))
	for i, look := range looks {
		endings[i] = l.endingOf(look.Record)
	}
	outcomes := map[string]Outcome{}
	var gone []string
	for i, err := range proc.EndAll(ctx, stopGrace, endings) {
		if name := looks[i].Name; err != nil {
			outcomes[name] = Outcome{Look: looks[i], Err: fmt.Errorf("cannot stop %s: %w", name, err)}
		} else {
			gone = append(gone, name)
		}
	}
	records, unreadable := l.Store.Some(gone)
	for name, err := range unreadable {
		outcomes[name] = Outcome{Err: err}
	}
	opts := Options{withoutTmux: true} // it has nothing to add, and may be what is stuck
	for _, look := range l.settleAll(ctx, l.lookAtAll(ctx, records, opts), opts) {
		outcomes[look.Name] = Outcome{Look: look}
		if !look.State.Over() {
			outcomes[look.Name] = Outcome{Look: look, Err: look.Fault(fault.Failed, "cannot stop %s: %s", look.Name, look.Summary())}
		}
	}
	return outcomes
}

// EndProcesses ends whatever is left of a run's processes.
func (l Looker) EndProcesses(ctx context.Context, r *record.Record) error {
	if err := proc.EndAll(ctx, stopGrace, []proc.Ending{l.endingOf(r)})[0]; err != nil {
		return fmt.Errorf("cannot stop %s: %w", r.Name, err)
	}
	return nil
}
