package state

import (
	"cmp"
	"time"

	"github.com/spawn/spawn/internal/plain"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

const (
	// rulelessStartUp is how long an agent with no state rules must live to count as ready.
	rulelessStartUp = 300 * time.Millisecond
	// startUp is how long a screen that no rule knows still counts as starting.
	startUp = 10 * time.Second
	// slowStartUp is the same for a blank screen, and for a first prompt that has not been taken up.
	slowStartUp = time.Minute
	// unseenFirstTurn is how long an agent with no transcript must be idle before its first turn counts as missed.
	unseenFirstTurn = 5 * time.Second
	// stopWindow is how long after a stop was asked an end is put down to it. A stop that was killed explains no later crash.
	stopWindow = time.Minute
)

// Decision is what an observation means.
type Decision struct {
	State  membrane.State
	Detail string
	Record record.Record // as it should be from now on

	Typeable   bool // keys sent to the pane would reach the agent
	KeepOutput bool // the pane's text is to be saved
	ClosePane  bool
}

// Decide is the one place where a state is chosen, and where a run is given its end.
func Decide(r record.Record, o Observation, now time.Time) Decision {
	if end := endOf(r, o, now); end != nil {
		return decideEnded(r, o, end)
	}
	switch {
	case r.Run.Way == membrane.InTmux && o.Tmux.Problem != "":
		return Decision{State: membrane.Unknown, Detail: o.Tmux.Problem, Record: r}
	case o.Process.Suspended:
		return Decision{State: membrane.Unknown, Detail: "its process is suspended", Record: r}
	case !o.CLI.Traits.Loaded:
		return Decision{State: membrane.Unknown, Detail: o.CLI.Problem, Record: r, Typeable: o.Tmux.View.Found}
	}
	return decideRunning(r, o, now)
}

// endOf returns how the run has ended, or nil if it has not.
func endOf(r record.Record, o Observation, now time.Time) *record.End {
	if endIsFinal(r) {
		return r.End
	}
	if !o.Process.Alive && now.Sub(r.Run.StopAsked).Abs() < stopWindow {
		return &record.End{State: membrane.Stopped, At: now}
	}
	seen := seenEnd(r.Run, o, now)
	if r.End != nil && (seen != nil || !o.Process.Alive || !o.Tmux.ServerAlive) {
		return r.End
	}
	return seen
}

// endIsFinal leaves out "lost", which is an inference that a caller who could not see the process may have made.
func endIsFinal(r record.Record) bool { return r.End != nil && r.End.State != membrane.Lost }

func seenEnd(run record.Run, o Observation, now time.Time) *record.End {
	ownPane, answered := run.Way == membrane.InTmux, o.Tmux.Problem == ""
	wentWithServer := run.Pane != nil && !o.Tmux.ServerAlive && (ownPane || !o.Process.Alive)
	switch {
	case o.Process.LeftStatus != nil:
		return &record.End{State: membrane.Exited, ExitCode: o.Process.LeftStatus, At: now}
	case wentWithServer, o.Process.Rebooted:
		return &record.End{State: membrane.Lost, Detail: "its tmux server or its machine went down", At: now}
	case ownPane && answered && !o.Tmux.View.Found:
		return &record.End{State: membrane.Exited, Detail: "its tmux pane was closed", At: now}
	case ownPane && answered && !o.Process.Alive:
		return &record.End{State: membrane.Exited, ExitCode: o.Tmux.View.ExitCode, At: now}
	case !ownPane && !o.Process.Alive:
		return &record.End{State: membrane.Exited, At: now}
	}
	return nil
}

func decideEnded(r record.Record, o Observation, end *record.End) Decision {
	justEnded := r.End == nil
	if justEnded && o.CLI.Traits.Loaded {
		r = withConversation(r, o.CLI)
	}
	r.End = end
	inOwnPane := justEnded && r.Run.Way == membrane.InTmux && o.Tmux.View.Found
	return Decision{
		State: end.State, Detail: end.Detail, Record: r,
		KeepOutput: inOwnPane && end.State == membrane.Exited, // a stop has saved it already
		ClosePane:  inOwnPane && !o.Process.Alive,
	}
}

func decideRunning(r record.Record, o Observation, now time.Time) Decision {
	r = withConversation(r, o.CLI)
	r.End = nil
	if !r.Run.Ready && o.CLI.Traits.HasRules {
		r.Run = withReadiness(r.Run, o.CLI, now)
	}
	d := Decision{State: o.CLI.Reading.State, Detail: plain.Line(o.CLI.Reading.Detail), Record: r, Typeable: o.Tmux.View.Found}
	if d.State == membrane.Unknown {
		d.Detail = o.CLI.Problem
	}
	if !r.Run.Ready && now.Sub(r.Run.Started) < startUpLimit(o) {
		d.State, d.Detail = membrane.Starting, ""
	}
	return d
}

// withConversation follows the signal, and notes the transcript and its first message.
func withConversation(r record.Record, cli CLIEvidence) record.Record {
	r.Follow(cli.Signal.Conversation)
	c := &r.Conversation
	c.Transcript = cmp.Or(c.Transcript, cli.Transcript)
	switch {
	case c.Used, r.Shell:
	case cli.Traits.Reads:
		c.Used = cli.HasPrompt
	default:
		// A CLI that names its own conversations does so at the first prompt.
		c.Used = cli.Reading.State == membrane.Working || c.Transcript != "" && !cli.Traits.TakesID
	}
	return r
}

// withReadiness holds off "idle" until the agent has taken up its first prompt,
// or a wait that follows the launch would return before the turn began.
func withReadiness(run record.Run, cli CLIEvidence, now time.Time) record.Run {
	switch {
	case cli.Reading.State != membrane.Idle:
		run.Ready = cli.Reading.State == membrane.Working
	case run.Prompt == "":
		run.Ready = true
	case cli.Traits.Reads:
		run.Ready = cli.FirstTurnOver
	case run.FirstIdle.IsZero():
		run.FirstIdle = now
	default:
		run.Ready = now.Sub(run.FirstIdle) > unseenFirstTurn
	}
	return run
}

// startUpLimit returns the age up to which an agent that is not yet ready, and that looks like this, is starting.
func startUpLimit(o Observation) time.Duration {
	unread, blank := o.CLI.Reading.State == membrane.Unknown, o.Tmux.View.Found && o.CLI.Screen.Text == ""
	switch {
	case !o.CLI.Traits.HasRules:
		return rulelessStartUp
	case o.CLI.Reading.State == membrane.Idle, unread && blank:
		return slowStartUp
	case unread && o.CLI.Problem == "":
		return startUp
	}
	return 0
}
