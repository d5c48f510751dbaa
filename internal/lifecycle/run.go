package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/agent"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/membrane/handoff/receiver"
	"github.com/spawn/spawn/tmuxlaunch"
)

// unhurried costs next to nothing beside an idle agent, and sees an end or a dialog within a second.
var unhurried = agent.Pace{First: 250 * time.Millisecond, Last: 5 * time.Second, Tick: 250 * time.Millisecond}

// Run launches or adopts an agent, and stays until it ends. Cancelling ctx stops the agent.
// A failure of the agent's own is returned as its [receiver.Exit].
func (m Manager) Run(ctx context.Context, name string) error {
	unit := os.Getenv(systemd.UnitVar)
	if unit != "" && !m.backOff(ctx, name) {
		return nil
	}
	_, noTmux := tmuxlaunch.Find() // then the agent takes this process's place, which serves a container as well
	outcome, err := m.Launch(context.WithoutCancel(ctx), launch.Order{
		Name: name, Again: true, Service: true, Detach: noTmux == nil || unit != "", Unit: unit, Command: []string{"restart", name},
	})
	if err != nil && !fault.Is(err, fault.Dialog) && !fault.Is(err, fault.Died) {
		systemd.Notify("STATUS=" + err.Error())
		return err
	}
	if outcome.Existed {
		if err := m.assign(name, unit); err != nil {
			return err
		}
	}

	var said string
	l, err := m.Follow(ctx, name, unhurried, func(l *agent.Look) (bool, error) {
		proc.ReapOrphans()
		if l.State == membrane.Stopped && m.restarted(l) {
			return false, nil
		}
		if l.State != membrane.Starting {
			m.Providers.Trim()
		}
		if summary := l.Summary(); summary != said {
			said = summary
			if systemd.Notify("STATUS=" + summary); !l.Failed() {
				systemd.Notify("READY=1")
			}
			if l.State == membrane.Blocked {
				m.Note(name + " is " + summary)
			}
		}
		return l.State.Over(), nil
	})
	switch {
	case errors.Is(err, context.Canceled):
		systemd.Notify("STOPPING=1")
		_, _, err = m.stop(name)
		systemd.Notify("STATUS=stopped")
		return err
	case err != nil:
		return err
	case !l.Failed():
		return nil
	}
	m.Note(m.Died(l.Status).Error())
	// Under a unit, some codes would read as a launch that can never work.
	if l.ExitCode == nil || unit != "" && slices.Contains(systemd.Permanent, *l.ExitCode) {
		return receiver.Exit(1)
	}
	return receiver.Exit(*l.ExitCode)
}

// restarted tells a stop from the first half of a `spawn restart`, which holds the lock to its end.
func (m Manager) restarted(stopped *agent.Look) bool {
	r, err := m.Store.Update(stopped.Name, stopped.Record.Run.Mark, func(*record.Record) {})
	return err == nil && r.Run.Mark != stopped.Record.Run.Mark
}

// backOff waits longer after each quick crash, as systemd can only from version 254.
// It reports false if the unit was stopped meanwhile.
func (m Manager) backOff(ctx context.Context, name string) bool {
	l, err := m.Look(name)
	if err != nil || l.Record.Crashes() < 2 {
		return true
	}
	pause := time.Until(l.Record.End.At.Add(min(time.Second<<min(l.Record.Crashes()-1, 6), time.Minute)))
	systemd.Notify(fmt.Sprintf("STATUS=%s, %d times in a row; trying again in %s", l.Summary(), l.Record.Crashes(), max(pause, 0).Round(time.Second)))
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		// Whoever starts it next means now.
		_, _ = m.Store.Update(name, l.Record.Run.Mark, func(r *record.Record) { r.Run.Crashes = 0 })
		return false
	}
}

// assign puts on record which unit runs an agent, if it has a record.
func (m Manager) assign(name, unit string) error {
	r, err := m.Store.Load(name)
	if fault.Is(err, fault.NoSuchAgent) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = m.Store.Update(name, r.Run.Mark, func(r *record.Record) { r.Unit = unit })
	return err
}
