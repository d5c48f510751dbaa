package state

import (
	"time"

	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

const (
	// stopWindow is how long after a stop was asked an end is put down to it. A stop that was killed explains no later crash.
	stopWindow = time.Minute
	// shutdownWindow is how long a shutdown can take between its first process and its last. systemd kills after 90 s.
	shutdownWindow = 100 * time.Second
)

// endOf returns how the run has ended, or nil if nothing proves that it has.
// Proof is an exit status, or the process seen to be gone by a caller that could have seen it.
func endOf(r record.Record, o Observation, now time.Time) *record.End {
	p := o.Process
	switch gone := !p.Alive && p.Blind == ""; {
	case endIsFinal(r):
		return settled(*r.End, o.Tmux.ServerAlive, now)
	case r.End != nil && p.Alive:
		return nil // the first release took an agent that it could not see for lost
	case gone && wasStopped(r.Run, o, now):
		return stopEnd(r.Run, now)
	case r.End != nil:
		return r.End
	case p.LeftStatus != nil:
		return exitEnd(p.LeftStatus, r.Run, now)
	case gone:
		return goneEnd(r.Run, o, now)
	}
	return nil
}

func endIsFinal(r record.Record) bool { return r.End != nil && r.End.State != membrane.Lost }

func stopUnderWay(run record.Run, now time.Time) bool {
	return now.Sub(run.StopAsked).Abs() < stopWindow
}

// wasStopped allows for a stop that was killed, and whose pane has stayed on hold until now.
func wasStopped(run record.Run, o Observation, now time.Time) bool {
	return stopUnderWay(run, now) || !run.StopAsked.IsZero() && o.Tmux.View.Dead
}

func stopEnd(run record.Run, now time.Time) *record.End {
	if run.Restarting {
		return &record.End{State: membrane.Stopped, Detail: "a restart has not started it again", Cause: record.Restart, At: now}
	}
	return &record.End{State: membrane.Stopped, At: now}
}

func exitEnd(code *int, run record.Run, now time.Time) *record.End {
	end := &record.End{State: membrane.Exited, ExitCode: code, At: now}
	if run.Pane != nil {
		end.Cause = record.Unsettled
	}
	return end
}

// goneEnd is for a process that has left no exit status.
func goneEnd(run record.Run, o Observation, now time.Time) *record.End {
	wentDown := o.Process.Rebooted || run.Pane != nil && !o.Tmux.ServerAlive
	switch ownPane := run.OwnsPane(); {
	case o.Process.SessionClosed, ownPane && !wentDown && o.Tmux.Problem == "" && !o.Tmux.View.Found:
		return &record.End{State: membrane.Exited, Detail: "its tmux pane was closed", At: now}
	case wentDown && ownPane:
		return &record.End{State: membrane.Lost, Detail: "its tmux server or its machine went down", At: now}
	case wentDown:
		// Nothing reports on an agent that runs under somebody's shell.
		return &record.End{State: membrane.Lost, Detail: "it ended unseen, before or when its terminal went down", Cause: record.Unclear, At: now}
	}
	return exitEnd(o.Tmux.View.ExitCode, run, now)
}

// settled notes that the server has outlived an exit, which was then no part of a shutdown.
func settled(end record.End, serverAlive bool, now time.Time) *record.End {
	if end.Cause == record.Unsettled && serverAlive && now.Sub(end.At) > shutdownWindow {
		end.Cause = ""
		if killed(end) {
			end.Cause = record.Unclear
		}
	}
	return &end
}

// killed reports an end by a signal that no key sends.
func killed(end record.End) bool {
	const signalled, interrupt, quit, last = 128, 2, 3, 31
	if end.ExitCode == nil {
		return false
	}
	signal := *end.ExitCode - signalled
	return signal > 0 && signal <= last && signal != interrupt && signal != quit
}

// Verdict says what restore is to do about an agent.
type Verdict int

// The verdicts.
const (
	Leave   Verdict = iota // it is running, or a person or the job itself ended it
	Restore                // a shutdown, a crash or an unfinished restart took it
	Mention                // which of those it was cannot be told
)

// Verdict returns that for this agent.
func (l *Look) Verdict() Verdict {
	o := l.Observation
	switch {
	case l.decision.Orphaned && !o.Tmux.ServerAlive && !o.Process.SessionClosed:
		return Restore
	case l.Record.End == nil, o.Process.Blind != "":
		return Leave
	}
	return verdictOn(*l.Record, o.Tmux.ServerAlive)
}

func verdictOn(r record.Record, serverAlive bool) Verdict {
	// A launch that failed to bring an agent back leaves it as it was.
	if r.FailedAtStart {
		if r.Prior == nil || r.Prior.End == nil {
			return Leave
		}
		return verdictOn(*r.Prior, false)
	}
	switch end := *r.End; {
	case end.Cause == record.Unclear:
		return Mention
	case end.Cause == record.Restart, end.State == membrane.Lost:
		return Restore
	case end.Cause != record.Unsettled:
		return Leave
	case killed(end) && !serverAlive:
		return Restore
	case killed(end), !serverAlive: // some CLIs exit with 0 when they are signalled
		return Mention
	}
	return Leave
}

// MayComeBack reports a record whose agent may be running, or may be restored. It needs no look.
func MayComeBack(r *record.Record) bool {
	return r.End == nil || r.End.State == membrane.Lost || r.End.Cause != "" || r.FailedAtStart
}

// dismissed returns the end of a run that restore is to leave alone from now on.
func dismissed(end record.End) *record.End {
	if end.State == membrane.Lost || end.Cause == record.Restart {
		return &record.End{State: membrane.Stopped, At: end.At}
	}
	end.Cause = ""
	return &end
}
