package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/proc"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/tmuxlaunch"
)

// askServer makes the one call, and returns what it showed for each query.
func (l Looker) askServer(ctx context.Context, first subject, queries []tmuxlaunch.Query, opts Options) func(query int) TmuxEvidence {
	server := first.record.Run.Server
	forAll := func(evidence TmuxEvidence) func(int) TmuxEvidence { return func(int) TmuxEvidence { return evidence } }
	switch {
	case first.process.Rebooted || !server.Alive():
		return forAll(TmuxEvidence{Problem: "its tmux server is not running"})
	case opts.withoutTmux:
		return forAll(TmuxEvidence{ServerAlive: true, Problem: "tmux was not asked"})
	}
	views, err := l.Tmux.Look(ctx, queries[0].Pane.Server, queries...)
	switch {
	case errors.Is(err, tmuxlaunch.ErrNoAnswer):
		return forAll(TmuxEvidence{ServerAlive: server.Alive(), Problem: err.Error()})
	case err != nil:
		return forAll(TmuxEvidence{ServerAlive: outlastsShutdown(ctx, server), Problem: unreachable(server, err.Error())})
	case views[0].ServerPID != 0 && views[0].ServerPID != server.PID:
		return forAll(TmuxEvidence{ServerAlive: server.Alive(), OtherServer: true, Problem: unreachable(server, "another tmux server has taken the socket")})
	}
	serverStays := sync.OnceValue(func() bool { return outlastsShutdown(ctx, server) })
	return func(i int) TmuxEvidence {
		return TmuxEvidence{View: views[i], ServerAlive: views[i].Found || serverStays()}
	}
}

func unreachable(server proc.ID, why string) string {
	return fmt.Sprintf("its tmux server is running, and cannot be reached (%s); if its socket has gone, `kill -USR1 %d` makes it again", why, server.PID)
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

// awaitDeadPane gives tmux the moment that it needs to notice that a process has ended. It returns the last view that had the pane.
func (l Looker) awaitDeadPane(ctx context.Context, pane tmuxlaunch.Pane, view tmuxlaunch.View, limit time.Duration) tmuxlaunch.View {
	for giveUp := time.Now().Add(limit); !view.Dead && time.Now().Before(giveUp); {
		views, err := l.Tmux.Look(ctx, pane.Server, tmuxlaunch.Query{Pane: pane})
		if err != nil || !views[0].Found {
			break
		}
		if view = views[0]; !view.Dead && deadline.Sleep(ctx, 2*time.Millisecond) != nil {
			break
		}
	}
	return view
}

// byServer groups items by the tmux server of their runs, and leaves out those that have no pane.
func byServer[T any](items []T, runOf func(T) record.Run) [][]T {
	groups := map[proc.ID][]T{}
	for _, item := range items {
		if run := runOf(item); run.Pane != nil {
			groups[run.Server] = append(groups[run.Server], item)
		}
	}
	return slices.Collect(maps.Values(groups))
}

func runOfLook(l *Look) record.Run { return l.Record.Run }

func panesOf(looks []*Look) []tmuxlaunch.Pane {
	panes := make([]tmuxlaunch.Pane, len(looks))
	for i, look := range looks {
		panes[i] = *look.Record.Run.Pane
	}
	return panes
}

// closePanes makes one call to each server. A pane that it misses is dead, and is closed by its hook or by the name's next launch.
func (l Looker) closePanes(ctx context.Context, looks []*Look) {
	for _, neighbours := range byServer(looks, runOfLook) {
		_ = l.Tmux.Close(ctx, panesOf(neighbours)...)
	}
}
