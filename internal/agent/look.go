package agent

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/membrane"
	"github.com/spawn/spawn/tmuxlaunch"
)

// gaze says how closely to look.
type gaze struct {
	screen  bool            // capture it even if the state does not need it
	resting map[string]rest // by the run's mark
}

// Look returns the true state of one agent, with its screen.
func (s *Supervisor) Look(name string) (*Look, error) { return s.lookAt(name, gaze{screen: true}) }

func (s *Supervisor) lookAt(name string, g gaze) (*Look, error) {
	r, err := s.Store.Load(name)
	if err != nil {
		return nil, err
	}
	return s.look([]*record.Record{r}, g)[0], nil
}

// server is what one look has learned of a tmux server.
type server struct {
	id     proc.ID
	tmux   tmuxlaunch.Server
	agents []*Look
}

// look makes one call to each tmux server, however many agents it has.
func (s *Supervisor) look(records []*record.Record, g gaze) []*Look {
	looks := make([]*Look, len(records))
	var servers []*server
	for i, r := range records {
		l := &Look{Record: r}
		looks[i] = l
		// "Lost" is an inference, which a caller that could not see the process may have made.
		if r.End != nil && (r.End.State != membrane.Lost || !r.Run.Server.Alive() || !r.Run.Process.Alive()) {
			l.showEnd()
			l.fill()
			continue
		}
		at := slices.IndexFunc(servers, func(known *server) bool { return known.id == r.Run.Server })
		if at < 0 {
			at, servers = len(servers), append(servers, &server{id: r.Run.Server})
		}
		if r.Run.Pane != nil {
			servers[at].tmux = r.Run.Pane.Server
		}
		servers[at].agents = append(servers[at].agents, l)
	}
	inParallel(servers, func(server *server) { s.lookIn(server, g) })
	return looks
}

func (s *Supervisor) lookIn(server *server, g gaze) {
	inParallel(server.agents, func(l *Look) {
		var err error
		if l.provider, err = s.Providers.Get(l.Record.Settings.Provider); err != nil {
			l.Detail = err.Error()
		} else if !l.provider.Spec.Store.InTitle {
			l.observe(false) // first, since the signal may make the screen needless
		}
	})
	unreachable := server.query(g)
	// A server that is being killed closes its panes a moment before it ends.
	down := sync.OnceValue(func() bool {
		for deadline := time.Now().Add(300 * time.Millisecond); server.id.Alive(); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				return false
			}
		}
		return true
	})
	inParallel(server.agents, func(l *Look) {
		s.judge(l, unreachable, down)
		l.fill()
	})
}

var errNoServer = errors.New("its tmux server is not running")

func (server *server) query(g gaze) error {
	if !server.id.Alive() {
		return errNoServer
	}
	queries := make([]tmuxlaunch.Query, len(server.agents))
	for i, l := range server.agents {
		q := &queries[i]
		q.Pane = *l.Record.Run.Pane
		q.Screen = g.screen || l.provider != nil && l.provider.Reader().NeedsScreen(l.signal.Status)
		if known, ok := g.resting[l.Record.Run.Mark]; ok && l.provider != nil && known.Basis == l.basis() {
			q.Quiet = known.Quiet
		}
	}
	views, err := server.tmux.Look(queries...)
	for i, view := range views {
		server.agents[i].view, server.agents[i].unchanged = view, queries[i].Quiet != 0 && queries[i].Quiet == view.Quiet
	}
	return err
}

// judge decides between running and each way of having ended.
func (s *Supervisor) judge(l *Look, unreachable error, serverDown func() bool) {
	run := l.Record.Run
	process, alive := run.Process.Find()
	var left *int
	if !alive {
		left = s.Store.LeftStatus(l.Record)
	}
	switch ownPane := run.Way == membrane.InTmux; {
	case left != nil:
		s.settle(l, record.End{State: membrane.Exited, ExitCode: left})
	case run.Pane != nil && !l.view.Found && (ownPane || !alive) && serverDown(), run.Process.Rebooted():
		s.settle(l, record.End{State: membrane.Lost, Detail: "its tmux server or its machine went down"})
	case ownPane && unreachable == nil && !l.view.Found:
		s.settle(l, record.End{State: membrane.Exited, Detail: "its tmux pane was closed"})
	case ownPane && unreachable == nil && !alive:
		s.settle(l, record.End{State: membrane.Exited, ExitCode: awaitExitCode(l)})
	case !ownPane && !alive:
		s.settle(l, record.End{State: membrane.Exited})
	case ownPane && unreachable != nil:
		l.State, l.Detail = membrane.Unknown, unreachable.Error()
	case process.Suspended:
		l.State, l.Detail = membrane.Unknown, "its process is suspended"
	default:
		s.read(l)
	}
}

// awaitExitCode gives tmux the moment that it needs to notice that a process has ended.
func awaitExitCode(l *Look) *int {
	pane := *l.Record.Run.Pane
	for deadline := time.Now().Add(time.Second); l.view.Found && !l.view.Dead && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
		views, err := pane.Server.Look(tmuxlaunch.Query{Pane: pane})
		if err != nil {
			break
		}
		l.view = views[0]
	}
	return l.view.ExitCode
}

// inParallel is for work that is part computing, and part waiting on files, locks and plugins.
func inParallel[T any](items []T, do func(T)) {
	const workers = 8
	if len(items) == 1 {
		do(items[0])
		return
	}
	var group sync.WaitGroup
	for share := range slices.Chunk(items, len(items)/workers+1) {
		group.Go(func() {
			for _, item := range share {
				do(item)
			}
		})
	}
	group.Wait()
}
