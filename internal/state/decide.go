package state

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spawn/spawn/internal/ledger"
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
)

// Decision is what an observation means.
type Decision struct {
	State    membrane.State
	Detail   string
	ExitCode *int
	Record   record.Record // as it should be from now on

	Typeable bool // keys sent to the pane would reach the agent
	Orphaned bool // it lives on with no pane, so that it can only be ended

	KeepOutput  bool // the pane's text is to be saved
	ClosePane   bool
	ReleasePane bool // a stop that was never finished has left it on hold
}

// Decide is the one place where a state is chosen, and where a run is given its end.
func Decide(r record.Record, o Observation, now time.Time) Decision {
	r.Ledger = r.Ledger.Clone()
	for _, id := range o.Abandoned {
		r.Ledger.Withdraw(id, r.Ledger.Prompt(id).By, "its sender gave up", now)
	}
	if p := r.Ledger.Prompt(o.Stuck); p != nil {
		r.Ledger.Obstruct(p.ID, fmt.Sprintf("the sender of turn %d, process %d, is suspended; let it go on, or run `spawn queue %s --drop %[1]d`", p.ID, p.Sender.PID, r.Name), now)
	}
	if end := endOf(r, o, now); end != nil {
		return decideEnded(r, o, *end, now)
	}
	unknown := func(detail string) Decision { return Decision{State: membrane.Unknown, Detail: detail, Record: r} }
	switch ownPane, pid := r.Run.OwnsPane(), r.Run.Process.PID; {
	case o.Process.Blind != "":
		return unknown(o.Process.Blind)
	case ownPane && !o.Tmux.ServerAlive:
		return orphan(r, fmt.Sprintf("its tmux server has gone, and process %d lives on", pid))
	case ownPane && o.Tmux.Problem != "":
		return unknown(o.Tmux.Problem)
	case ownPane && !o.Tmux.View.Found:
		return orphan(r, fmt.Sprintf("its tmux pane was closed, and process %d lives on", pid))
	case o.Process.Suspended:
		return unknown("its process is suspended")
	case !o.CLI.Traits.Loaded:
		return Decision{State: membrane.Unknown, Detail: o.CLI.Problem, Record: r, Typeable: o.Tmux.View.Found}
	}
	return decideRunning(r, o, now)
}

func orphan(r record.Record, detail string) Decision {
	return Decision{State: membrane.Unknown, Detail: detail, Record: r, Orphaned: true}
}

func decideEnded(r record.Record, o Observation, end record.End, now time.Time) Decision {
	d := Decision{State: end.State, Detail: end.Detail, ExitCode: end.ExitCode, Record: r}
	justEnded := r.End == nil
	// A server that does not answer still has the exit code and the output, for a later look to put on record.
	withheld := justEnded && end.State == membrane.Exited && r.Run.OwnsPane() && o.Tmux.ServerAlive && o.Tmux.Problem != ""
	if o.Process.Blind != "" || withheld {
		return d
	}
	if justEnded && o.CLI.Traits.Loaded {
		d.Record = withConversation(r, o.CLI)
	}
	read := justEnded && o.CLI.Passage != nil
	if read {
		d.Record.Ledger.Take(*o.CLI.Passage, now)
	}
	d.Record.SetEnd(end, ledger.Ending{Read: read, Stored: o.CLI.Signal.Prompt})
	inOwnPane := justEnded && r.Run.OwnsPane() && o.Tmux.View.Found
	d.KeepOutput = inOwnPane && end.State == membrane.Exited // a stop has saved it already
	d.ClosePane = inOwnPane && !o.Process.Alive && end.Cause != record.Restart
	return d
}

func decideRunning(r record.Record, o Observation, now time.Time) Decision {
	r = withConversation(r, o.CLI)
	r.End, r.Run.Inner = nil, cmp.Or(o.CLI.Inner, r.Run.Inner)
	if o.CLI.Traits.HasRules {
		r = withTurns(r, o.CLI, now)
	}
	abandonedStop := !r.Run.StopAsked.IsZero() && !stopUnderWay(r.Run, now)
	if abandonedStop {
		r.AskStop("", false, time.Time{})
	}
	d := Decision{
		State: o.CLI.Reading.State, Detail: plain.Line(o.CLI.Reading.Detail), Record: r,
		Typeable: o.Tmux.View.Found, ReleasePane: abandonedStop && o.Tmux.View.Found,
	}
	if d.State == membrane.Unknown {
		d.Detail = o.CLI.Problem
	}
	if !r.Run.Ready && age(r.Run, o.Process, now) < startUpLimit(o) {
		d.State, d.Detail = membrane.Starting, ""
	}
	if d.State == membrane.Idle && r.Ledger.InTurn() {
		d.State, d.Detail = membrane.Working, "" // its sub-agents are, or the turn's end is about to show
	}
	if next := r.Ledger.Next(); next != nil && d.State == membrane.Idle {
		d.Detail = cmp.Or(d.Detail, next.Obstacle)
	}
	d.Record.Ledger = withState(d, o.CLI, now)
	return d
}

// age does not change when the clock is set. A process that ran in place may be older than its run.
func age(run record.Run, p ProcessEvidence, now time.Time) time.Duration {
	byClock := now.Sub(run.Started)
	if p.Age > 0 && (run.Way == membrane.InTmux || byClock < 0) {
		return p.Age
	}
	return byClock.Abs()
}

// withConversation follows the signal, and notes the transcript and its first message.
func withConversation(r record.Record, cli CLIEvidence) record.Record {
	r.Follow(cli.Signal.Conversation)
	c := &r.Conversation
	c.Transcript = cmp.Or(cli.Transcript, c.Transcript)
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
