package state

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
)

// wrapperTime is how long an agent may lack its status file before its descendants are searched for one, which takes a scan of all processes.
const wrapperTime = 300 * time.Millisecond

// withSignal takes the CLI's own word. A failure leaves the rules to the title and the screen.
func (s subject) withSignal(ctx context.Context, title string, ended bool) CLIEvidence {
	cli, run := s.cli, s.record.Run
	if s.provider.Spec.Observes() {
		var err error
		cli.Signal, cli.Inner, err = s.signal(ctx, title, ended)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			cli.Problem = s.problem(err)
		}
	}
	if cli.Signal.Status == "" && run.Said.Status != "" {
		cli.Signal.Status, cli.Signal.Detail = run.Said.Status, run.Said.Detail
	}
	return cli
}

// signal also returns the process whose status file it has read, if it has.
func (s subject) signal(ctx context.Context, title string, ended bool) (membrane.Signal, proc.ID, error) {
	r, m := s.record, s.provider.Membrane(ctx)
	of := membrane.Process{PID: r.Run.CLI().PID, Started: s.started(), Ended: ended, Home: r.Conversation.Home, Title: title, Conversation: r.Conversation.ID}
	signal, err := m.Observe(of)
	silent := func(signal membrane.Signal) bool { return signal.Status+signal.Conversation == "" }
	// Once the process is known, one that a tool call has started must not be taken for it.
	known := r.Run.Inner.Is(r.Run.Process) || r.Run.Inner.PID != 0 && r.Run.Inner.Alive()
	switch {
	case s.provider.Spec.Status.File == "":
		return signal, proc.ID{}, err
	case !silent(signal):
		return signal, r.Run.CLI(), err
	case err != nil, ended, known, age(r.Run, s.process, time.Now()) < wrapperTime:
		return signal, proc.ID{}, err
	}
	for _, inner := range r.Run.Process.Descendants() {
		of.PID = inner.PID
		if its, err := m.Observe(of); err == nil && !silent(its) {
			return its, inner.ID, nil
		}
	}
	return signal, proc.ID{}, nil
}

// started allows for a clock that has been set back, which must not make the CLI's files look older than its process.
func (s subject) started() time.Time {
	run := s.record.Run
	byAge := time.Now().Add(-s.process.Age)
	if s.process.Age > 0 && byAge.Before(run.Started) && run.Way == membrane.InTmux {
		return byAge
	}
	return run.Started
}

// withReport lets a program's own word decide. A dialog that a rule has seen still counts, since no text may be typed into one.
func withReport(reading engine.Reading, said record.Said) engine.Reading {
	switch {
	case said.State == "":
		return reading
	case reading.State != membrane.Blocked:
		return engine.Reading{State: said.State, Detail: said.Detail}
	case said.State == membrane.Blocked:
		reading.Detail = cmp.Or(said.Detail, reading.Detail)
	}
	return reading
}
