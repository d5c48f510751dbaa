package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sync/errgroup"

	"github.com/spawn/spawn/internal/handoff"
	"github.com/spawn/spawn/internal/handoff/receiver"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// Execute runs a prepared plan, and returns its record once the agent is executing. If the run's way is in place,
// the record names the caller's process, and the caller is to execute the plan's command.
// The record comes with an error too if it was saved, and is nil otherwise. The caller holds the name's lock.
func (p Planner) Execute(ctx context.Context, plan Plan, route Route, grant record.Grant) (*record.Record, error) {
	r := plan.Record()
	r.Grant, r.Run.Way, r.Run.Started = grant, route.Way, time.Now().UTC()
	r.Run.Namespace = proc.CurrentNamespace()
	launch, err := p.handoff(plan, route)
	if err != nil {
		return nil, err
	}
	entry := p.stage(ctx, r, plan.entry(p.By), plan.Files)
	launch.Placed = func(at handoff.Placement) error { return entry.commit(ctx, route.Way, at) }
	way, err := membrane.Base{}.Launch(ctx, route.Way, launch)
	if err == nil && way == membrane.InPlace {
		err = entry.commit(ctx, way, p.callersPlace(ctx, plan.Name, launch.Session.Reports))
	}
	if errors.Is(err, tmuxlaunch.ErrForeignSession) {
		err = fmt.Errorf("tmux has a session named %s already, and %w; pick another name, or rename it with `tmux rename-session`", plan.Name, err)
	}
	committed, endErr := entry.end(ctx)
	if committed != nil {
		p.Caller.WarnOfLockedKeychain(ctx, committed.Run.Server)
	}
	return committed, errors.Join(err, endErr)
}

// Command returns the plan's command as it is executed.
func (p Planner) Command(plan Plan) receiver.Command {
	command := plan.Command
	if plan.Name != "" {
		command.Lifeline = p.Store.Lifeline(plan.Name)
	}
	return command
}

func (p Planner) handoff(plan Plan, route Route) (handoff.Launch, error) {
	launch := handoff.Launch{
		Command: p.Command(plan), CallerEnv: p.Caller.Env, Self: p.Caller.Self, Server: route.Server,
		Session: tmuxlaunch.Session{
			Name: plan.Name, Owner: digest(p.Store.Dir), Reuse: route.Seat.Reuse, Beside: route.Seat.Beside,
			// A tool such as tmux-resurrect brings back the session that the name had, with a shell in it.
			MayBeGuest: plan.Last != nil && plan.Last.Run.Pane != nil,
			Reports: tmuxlaunch.Reports{
				Mark: plan.draft.mark, StatusFile: p.Store.StatusFile(plan.Name),
				Notify: shellescape.QuoteCommand(plan.Command.After), NotifyOnTitle: plan.Provider.Spec.Store.InTitle,
			},
		},
	}
	if unit := plan.Request.Unit; unit != "" {
		launch.Session.Under, launch.PaneUnder = systemd.Manager{Env: p.Caller.Env}.Scopes(unit)
	}
	var err error
	if route.Way != membrane.InPlace {
		launch.SocketDir, err = p.Paths.Sockets()
	}
	return launch, err
}

// callersPlace has a pane only if keys sent there would reach the agent. If the agent
// will be the pane's first process, the pane is made to report its end, as one of spawn's does.
func (p Planner) callersPlace(ctx context.Context, name string, reports tmuxlaunch.Reports) handoff.Placement {
	place := handoff.Placement{PID: p.Caller.Process().PID}
	if name == "" || !p.Caller.Tmux().Inside() {
		return place
	}
	pane, view, err := p.Caller.Pane(ctx)
	if err != nil || !p.Caller.Terminal.Reads(view.TTY) {
		return place
	}
	if pane.PID == place.PID {
		pane, _ = p.Caller.Tmux().Adopt(ctx, pane, reports) // else it stays a pane of the user's
	}
	place.Pane, place.ServerPID = &pane, view.ServerPID
	return place
}

// entry is a record on its way to the store, which works on it in the background. An unnamed launch has one that is never saved.
type entry struct {
	record    *record.Record
	disk      errgroup.Group
	launch    *record.Launch // set by the first work on disk, unless that fails
	committed *record.Record
}

func (p Planner) stage(ctx context.Context, r *record.Record, how ledger.Launch, files map[string]string) *entry {
	e := &entry{record: r}
	if r.Name != "" {
		e.disk.Go(func() (err error) {
			e.launch, err = p.Store.Stage(ctx, r, how, files)
			return err
		})
	}
	return e
}

// commit saves the record before the agent runs, so that no agent is ever without one.
func (e *entry) commit(ctx context.Context, way membrane.Way, at handoff.Placement) error {
	if err := e.disk.Wait(); err != nil {
		return err
	}
	r := *e.record
	r.Run.Way = way
	if r.Name != "" {
		process, alive := proc.Get(at.PID)
		server, serverAlive := proc.Get(at.ServerPID)
		if !alive || way == membrane.InTmux && !serverAlive {
			return errors.New("the agent's process ended before it could start, or cannot be seen from this sandbox")
		}
		r.Run.Process = process.ID
		if serverAlive && at.Pane != nil {
			r.Run.Pane, r.Run.Server = at.Pane, server.ID
		}
		if err := e.launch.Commit(r.Run); err != nil {
			return err
		}
		e.disk.Go(func() error { return e.launch.End(ctx) })
	}
	e.committed = &r
	return nil
}

// end returns the record if it was committed, once it is on disk.
func (e *entry) end(ctx context.Context) (*record.Record, error) {
	err := e.disk.Wait()
	switch {
	case e.committed != nil:
		return e.committed, err
	case e.launch != nil:
		return nil, e.launch.End(ctx)
	}
	return nil, nil // commit has returned the failure to stage, if the launch got that far
}

// MarkFailedAtStart keeps the settings of a run from spoiling the name's next launch.
func MarkFailedAtStart(r *record.Record) {
	// A new conversation that got as far as a message is worth more than the old settings.
	prior := cmp.Or(r.Prior, &record.Record{})
	r.FailedAtStart = !r.Conversation.Used || r.Conversation.ID == prior.Conversation.ID
	if len(r.Loosenings) == 0 {
		prior.Grant = record.Grant{} // whoever chose to ask has given that up
	}
}
