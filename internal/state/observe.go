package state

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/engine"
	"github.com/spawn/spawn/internal/parallel"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/transcript"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// workers is for work that is part computing, and part waiting on files, locks and plugins.
const workers = 8

// subject is a run to observe, with the part of its CLI's evidence that needs no tmux.
type subject struct {
	record   *record.Record
	provider *provider.Provider // nil if it cannot be loaded
	cli      CLIEvidence
}

// lookAtServer looks at runs that share a tmux server, or that have none, with one call to it.
func (l Looker) lookAtServer(ctx context.Context, records []*record.Record, opts Options) []*Look {
	// The signal comes first, since it may make the screen needless.
	subjects := parallel.Map(records, workers, func(r *record.Record) subject { return l.subjectOf(ctx, r) })
	queries := make([]tmuxlaunch.Query, len(subjects))
	for i, s := range subjects {
		queries[i] = s.query(opts)
	}
	server := records[0].Run.Server
	views, err := l.askServer(ctx, server, queries)
	serverStays := sync.OnceValue(func() bool {
		if errors.Is(err, tmuxlaunch.ErrNoAnswer) {
			return server.Alive()
		}
		return outlastsShutdown(ctx, server)
	})

	looks := make([]*Look, len(subjects))
	parallel.Each(len(subjects), workers, func(i int) {
		s, tmux := subjects[i], TmuxEvidence{View: views[i]}
		if err != nil {
			tmux.Problem = err.Error()
		}
		o := Observation{Process: l.observeProcess(s.record)}
		if tmux.View.Found && !o.Process.Alive && s.record.Run.Way == membrane.InTmux {
			tmux.View = l.awaitDeadPane(ctx, *s.record.Run.Pane, tmux.View)
		}
		tmux.ServerAlive = views[i].Found || serverStays()
		o.Tmux = tmux
		if endOf(*s.record, o, time.Now()) != nil {
			o.CLI = s.observeEnded(ctx, tmux.View)
		} else {
			o.CLI = s.observeRunning(ctx, tmux.View, queries[i].Quiet)
		}
		looks[i] = l.newLook(s.record, s.provider, o)
	})
	return looks
}

func (l Looker) subjectOf(ctx context.Context, r *record.Record) subject {
	p, err := l.Providers.Get(ctx, r.Settings.Provider)
	if err != nil {
		return subject{record: r, cli: CLIEvidence{Problem: err.Error()}}
	}
	traits := Traits{Loaded: true, HasRules: p.HasRules(), Reads: p.Reads(ctx), TakesID: len(p.Spec.Args.New) > 0, Input: p.Spec.Input}
	s := subject{record: r, provider: p, cli: CLIEvidence{Traits: traits}}
	if !p.Spec.Store.InTitle {
		s.cli = s.withSignal(ctx, "", false)
	}
	return s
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

// askServer returns a view for each query, even with an error.
func (l Looker) askServer(ctx context.Context, server proc.ID, queries []tmuxlaunch.Query) ([]tmuxlaunch.View, error) {
	none := make([]tmuxlaunch.View, len(queries))
	if !server.Alive() {
		return none, errors.New("its tmux server is not running")
	}
	views, err := l.Tmux.Look(ctx, queries[0].Pane.Server, queries...)
	if err != nil {
		return none, err
	}
	return views, nil
}

// outlastsShutdown allows for a server that is being killed, which closes its panes a moment before it ends.
func outlastsShutdown(ctx context.Context, server proc.ID) bool {
	ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	for server.Alive() {
		if deadline.Sleep(ctx, 5*time.Millisecond) != nil {
			return true
		}
	}
	return false
}

func (l Looker) observeProcess(r *record.Record) ProcessEvidence {
	process, alive := r.Run.Process.Find()
	return ProcessEvidence{Alive: alive, Suspended: alive && process.Suspended, Rebooted: r.Run.Process.Rebooted(), LeftStatus: l.Store.LeftStatus(r)}
}

// awaitDeadPane gives tmux the moment that it needs to notice that a process has ended.
func (l Looker) awaitDeadPane(ctx context.Context, pane tmuxlaunch.Pane, view tmuxlaunch.View) tmuxlaunch.View {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for !view.Dead && deadline.Sleep(ctx, 2*time.Millisecond) == nil {
		views, err := l.Tmux.Look(ctx, pane.Server, tmuxlaunch.Query{Pane: pane})
		if err != nil || !views[0].Found {
			break
		}
		view = views[0]
	}
	return view
}

// withSignal takes the CLI's own word. A failure leaves the rules to the title and the screen.
func (s subject) withSignal(ctx context.Context, title string, ended bool) CLIEvidence {
	cli, r := s.cli, s.record
	if !s.provider.Observes(ctx) {
		return cli
	}
	var err error
	cli.Signal, err = s.provider.Membrane(ctx).Observe(membrane.Process{
		PID: r.Run.Process.PID, Started: r.Run.Started, Ended: ended, Home: r.Conversation.Home, Title: title,
	})
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		cli.Problem = err.Error()
	}
	return cli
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
	return s.withTranscript(ctx, cli)
}

// withTranscript reads only what the record does not know yet.
func (s subject) withTranscript(ctx context.Context, cli CLIEvidence) CLIEvidence {
	r, m := *s.record, s.provider.Membrane(ctx)
	r.Follow(cli.Signal.Conversation)
	c := r.Conversation
	cli.Transcript = c.Transcript
	if c.ID != "" && c.Transcript == "" {
		cli.Transcript, _ = m.Locate(membrane.Conversation{ID: c.ID, Home: c.Home, Dir: r.Dir}) // the next look tries again
	}
	if !cli.Traits.Reads {
		return cli
	}
	if !c.Used {
		cli.HasPrompt = transcript.Has(m, transcript.Cursor{Path: cli.Transcript}, membrane.Prompted)
	}
	if !r.Run.Ready && r.Run.Prompt != "" && cli.Reading.State == membrane.Idle {
		cli.FirstTurnOver = transcript.Has(m, transcript.Cursor{Path: cli.Transcript, Offset: r.Run.Offset}, membrane.Finished, membrane.Failed)
	}
	return cli
}
