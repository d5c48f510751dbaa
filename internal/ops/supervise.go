package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/membrane"
)

// supervisorPace costs next to nothing beside an idle agent, and sees an end or a dialog within a second.
var supervisorPace = state.Pace{First: 250 * time.Millisecond, Last: 5 * time.Second, Tick: 250 * time.Millisecond}

// Supervised is how a supervised agent ended.
type Supervised struct {
	ExitCode int
	Exec     *InPlace // with no tmux, the agent is to take the caller's place, which serves a container as well
}

// Supervise launches or adopts an agent on this host, and stays until it ends. Cancelling ctx stops the agent.
func (o *Ops) Supervise(ctx context.Context, c caller.Caller, name string) (Supervised, error) {
	s := supervisor{ops: o, looker: o.actor(ctx, c), manager: serviceManager(c), name: name, unit: c.Env.Get(systemd.UnitVar)}
	if s.unit != "" && !s.backOff(ctx) {
		return Supervised{}, nil
	}
	launched, err := s.launch(ctx, c)
	if launched.Exec != nil {
		return Supervised{Exec: launched.Exec}, nil
	}
	var last *state.Look
	if err == nil {
		last, err = s.follow(ctx)
	}
	switch {
	case errors.Is(err, context.Canceled) && launched.Way == "":
		return Supervised{}, nil // it had neither launched nor adopted an agent
	case errors.Is(ctx.Err(), context.Canceled):
		return Supervised{}, s.stop(ctx)
	case err != nil:
		s.manager.Notify("STATUS=" + err.Error())
		return Supervised{}, err
	case !last.Failed() && !last.Orphaned():
		return Supervised{}, nil
	}
	notes.Tell(ctx, last.Died(o.store.Output(name)).Error())
	// Under a unit, some codes would read as a launch that can never work.
	if last.ExitCode == nil || s.unit != "" && slices.Contains(systemd.Permanent, *last.ExitCode) {
		return Supervised{ExitCode: 1}, nil
	}
	return Supervised{ExitCode: *last.ExitCode}, nil
}

type supervisor struct {
	ops        *Ops
	looker     state.Looker
	manager    systemd.Manager
	name, unit string
}

// launch leaves a dialog or a failure at start for follow to report.
func (s supervisor) launch(ctx context.Context, c caller.Caller) (Launched, error) {
	req := launch.Request{Kind: launch.Service, Name: s.name, Unit: s.unit}
	if _, err := c.Tmux().Find(); err == nil || s.unit != "" {
		req.Detach = DetachAlways
	}
	launched, err := s.ops.newLauncher(c, s.ops.identify(ctx, c), commandLine{"restart", s.name}, false).launch(ctx, req)
	switch {
	case fault.Is(err, fault.Dialog), fault.Is(err, fault.Died):
		return launched, nil
	case launched.Existed:
		return launched, s.ops.assignUnit(ctx, s.name, s.unit)
	}
	return launched, err
}

// follow tells the manager of each change, and returns when the agent has ended.
func (s supervisor) follow(ctx context.Context) (*state.Look, error) {
	var said string
	return s.looker.Follow(ctx, s.name, state.Watch{Pace: supervisorPace}, func(look *state.Look) (bool, error) {
		proc.ReapOrphans()
		s.ops.providers.Trim(ctx)
		if look.State == membrane.Stopped && s.restarted(ctx, look) {
			return false, nil
		}
		if look.Summary() != said {
			said = look.Summary()
			s.announce(ctx, look)
		}
		return look.State.Over() || look.Orphaned(), nil
	})
}

func (s supervisor) announce(ctx context.Context, look *state.Look) {
	s.manager.Notify("STATUS=" + look.Summary())
	if !look.Failed() && !look.Orphaned() {
		s.manager.Notify("READY=1")
	}
	if look.State == membrane.Blocked {
		notes.Tell(ctx, look.Sentence())
	}
}

// restarted tells a stop from the first half of a `spawn restart`, which holds the name's lock to its end.
func (s supervisor) restarted(ctx context.Context, stopped *state.Look) bool {
	unlock, err := s.ops.store.LockName(ctx, s.name)
	if err != nil {
		return false
	}
	defer unlock()
	r, err := s.ops.store.Load(s.name)
	return err == nil && r.Run.Mark != stopped.Record.Run.Mark
}

// stop gives tmux little time, since whoever has asked is waiting, and a signal reaches the agent without it.
func (s supervisor) stop(ctx context.Context) error {
	if !s.ops.store.Has(s.name) {
		return nil
	}
	s.manager.Notify("STOPPING=1")
	s.looker.Tmux.Timeout = 400 * time.Millisecond
	_, err := s.ops.endRun(context.WithoutCancel(ctx), s.looker, s.name)
	s.manager.Notify("STATUS=stopped")
	return err
}

// backOff waits longer after each quick crash, as systemd can only from version 254.
// It reports false if the unit was stopped meanwhile.
func (s supervisor) backOff(ctx context.Context) bool {
	look, err := s.looker.Refresh(ctx, s.name, state.Options{})
	if err != nil || look.Record.Crashes() < 2 {
		return true
	}
	crashes := look.Record.Crashes()
	delay := min(time.Second<<min(crashes-1, 6), time.Minute)
	pause := min(max(delay-time.Since(look.Record.End.At), 0), delay)
	s.manager.Notify(fmt.Sprintf("STATUS=%s, %d times in a row; trying again in %s", look.Summary(), crashes, pause.Round(time.Second)))
	if deadline.Sleep(ctx, pause) == nil {
		return true
	}
	// Whoever starts it next means now.
	if err := s.ops.store.UpdateRun(context.WithoutCancel(ctx), s.name, look.Record.Run.Mark, func(r *record.Record) { r.Run.Crashes = 0 }); err != nil {
		notes.Tellf(ctx, "cannot clear %s's count of crashes: %v", s.name, err)
	}
	return false
}
