package state

import (
	"reflect"
	"time"

	"github.com/spawn/spawn/internal/cell"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// withTurns brings the ledger up to date, and holds off "ready" until the agent has taken up its first prompt.
func withTurns(r record.Record, cli CLIEvidence, now time.Time) record.Record {
	books, reading := &r.Ledger, cli.Reading.State
	stored := books.Clone()
	if cli.Passage != nil {
		books.Take(*cli.Passage, now)
	}
	// A transcript that could not be read may hold the end of a turn.
	if cli.Passage != nil || !cli.Traits.Reads {
		books.See(ledger.Sight{State: reading, Draft: cli.Draft, Ready: r.Run.Ready, Reads: cli.Traits.Reads, Immediate: cli.Traits.Immediate, Declared: r.Run.Said.State == reading}, now)
	}
	if r.Settings.OnLimit == cell.Continue {
		books.CarryOn(now)
	}
	if onlyReadOn(stored, *books) {
		books.Place = stored.Place
	}
	r.Run.Ready = r.Run.Ready || reading == membrane.Working || reading == membrane.Idle && !books.AwaitsFirstPrompt()
	return r
}

// onlyReadOn reports a short stretch of a turn that taught nothing. To read it again costs less than to write the record at each line.
func onlyReadOn(stored, read ledger.Ledger) bool {
	const short = 64 << 10
	if !read.InTurn() || read.Place.Path != stored.Place.Path || read.Place.Offset-stored.Place.Offset > short {
		return false
	}
	read.Place.Offset = stored.Place.Offset
	return reflect.DeepEqual(read, stored)
}

// withState returns the ledger once it has the decision's state, and its dialog.
func withState(d Decision, cli CLIEvidence, now time.Time) ledger.Ledger {
	books := d.Record.Ledger
	books.Enter(d.State, d.Record.Run.Started, now)
	switch d.State {
	case membrane.Blocked:
		books.Ask(d.Detail, len(cli.Reading.No) > 0 || d.Record.Run.Said.State == membrane.Blocked, now)
	case membrane.Idle, membrane.Working, membrane.Starting:
		books.LeaveDialog(now)
	}
	return books
}

// abandoned returns the prompts whose senders have gone, if the caller could have seen them.
func abandoned(r *record.Record, p ProcessEvidence) (ids []int) {
	for _, prompt := range r.Ledger.Queue {
		if p.Blind == "" && !prompt.Unattended() && !prompt.Sender.Alive() {
			ids = append(ids, prompt.ID)
		}
	}
	return ids
}

// stuck returns the next prompt if it waits on a sender that is suspended, as by Ctrl-Z.
func stuck(r *record.Record, p ProcessEvidence) (id int) {
	next := r.Ledger.Next()
	if next == nil || next.Unattended() || p.Blind != "" {
		return 0
	}
	if sender, alive := next.Sender.Find(); alive && sender.Suspended {
		return next.ID
	}
	return 0
}

// since returns when the agent entered that state, or nil if that is not known.
func since(r *record.Record, state membrane.State) *time.Time {
	switch seen := r.Ledger.Seen; {
	case r.End != nil:
		return new(r.End.At.UTC())
	case seen.State == state:
		return new(seen.Since)
	case seen.State == "" && !state.Over():
		return new(r.Run.Started)
	}
	return nil
}
