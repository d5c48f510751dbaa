package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// workers is for work that is part computing, and part waiting on files, locks and plugins.
const workers = 8

// subject is a run to observe, with the evidence that needs no tmux.
type subject struct {
	record   *record.Record
	process  ProcessEvidence
	provider *provider.Provider // nil if it cannot be loaded
	cli      CLIEvidence
	filesDir string
	whole    transcript.Documents // for a provider whose transcripts are read so
	relocate bool                 // see Options
}

// lookAtServer looks at runs that share a tmux server, or that have none, with one call to it.
func (l Looker) lookAtServer(ctx context.Context, subjects []subject, opts Options) []*Look {
	// The signal comes first, since it may make the screen needless.
	beforeTmux, cancel := deadline.Shorten(ctx, deadline.Overtime/2) // a plugin that hangs must leave time for the other agents
	defer cancel()
	subjects = parallel.Map(subjects, workers, func(s subject) subject { return l.withProvider(beforeTmux, s) })
	queries := make([]tmuxlaunch.Query, len(subjects))
	for i, s := range subjects {
		queries[i] = s.query(opts)
	}
	answer := l.askServer(ctx, subjects[0], queries, opts)

	looks := make([]*Look, len(subjects))
	parallel.Each(len(subjects), workers, func(i int) {
		s, tmux := subjects[i], answer(i)
		if s.process.Alive && (!tmux.View.Found || tmux.View.Dead) {
			s.process = l.observeProcess(s.record) // it may have ended while tmux was asked
		}
		if tmux.View.Found && !s.process.Alive && s.record.Run.OwnsPane() {
			tmux.View = l.awaitDeadPane(ctx, *s.record.Run.Pane, tmux.View, time.Second)
		}
		o := Observation{Process: s.process, Tmux: tmux}
		if opts.Ending || !s.process.Alive || !tmux.View.Found { // a pane that runs has left nothing yet
			o.Process = l.withLeftStatus(s.process, s.record)
		}
		if endOf(*s.record, o, time.Now()) != nil {
			o.CLI = s.observeEnded(ctx, tmux.View)
		} else {
			o.CLI = s.observeRunning(ctx, tmux.View, queries[i].Quiet)
		}
		looks[i] = l.newLook(s.record, s.provider, o)
	})
	return looks
}

func (l Looker) withProvider(ctx context.Context, s subject) subject {
	p, err := l.Providers.Get(ctx, s.record.Settings.Provider)
	if err != nil {
		s.cli.Problem = s.problem(err)
		return s
	}
	s.provider = p
	s.cli.Traits = Traits{Loaded: true, HasRules: p.HasRules() || s.record.Run.Said.State != "", Reads: p.Spec.Reads(), TakesID: len(p.Spec.Args.New) > 0, Input: p.Spec.Input}
	s.filesDir = l.Store.FilesDir(s.record.Name)
	if p.Spec.Transcript.Whole() {
		s.whole = l.Documents(p, s.record)
	}
	showsWork := s.record.Run.Said.State != "" || slices.ContainsFunc(p.Spec.Rules, func(rule membrane.Rule) bool { return rule.State == membrane.Working })
	s.cli.Traits.Immediate = p.Spec.Input.Immediate || !showsWork
	if !p.Spec.Store.InTitle {
		s.cli = s.withSignal(ctx, "", false)
	}
	return s
}

func (s subject) problem(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "the plugin for " + s.record.Settings.Provider + " did not answer in time"
	}
	return err.Error()
}

func (s subject) query(opts Options) tmuxlaunch.Query {
	q := tmuxlaunch.Query{Screen: opts.Screen}
	if s.record.Run.Pane != nil {
		q.Pane = *s.record.Run.Pane
	}
	if s.provider != nil {
		q.Screen = q.Screen || s.provider.Reader().NeedsScreen(s.cli.Signal.Status)
		q.Quiet = opts.idle.quietSince(s.record, s.provider, s.cli.Signal)
	}
	return q
}

func (s subject) observeEnded(ctx context.Context, view tmuxlaunch.View) CLIEvidence {
	if s.provider == nil {
		return s.cli
	}
	return s.withTranscript(ctx, s.withSignal(ctx, view.Title, true))
}

// observeRunning takes a pane that has printed nothing since idleAt to be idle still.
func (s subject) observeRunning(ctx context.Context, view tmuxlaunch.View, idleAt int64) CLIEvidence {
	cli := s.cli
	if s.provider != nil && s.provider.Spec.Store.InTitle {
		cli = s.withSignal(ctx, view.Title, false)
	}
	if view.Captured {
		cli.Screen = engine.ParseScreen(view.Screen)
	}
	switch {
	case s.provider == nil:
		return cli
	case idleAt != 0 && idleAt == view.Quiet:
		cli.Reading = engine.Reading{State: membrane.Idle}
	default:
		cli.Reading = s.provider.Reader().Read(engine.Sight{Signal: cli.Signal, Title: view.Title, Screen: cli.Screen})
	}
	if cli.Reading.State == membrane.Idle && s.record.Ledger.InTurn() {
		cli.Draft, _ = s.provider.Reader().Draft(cli.Screen)
	}
	cli.Reading = withReport(cli.Reading, s.record.Run.Said)
	return s.withTranscript(ctx, cli)
}
