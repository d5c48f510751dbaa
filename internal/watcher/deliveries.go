package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/fault"
	"github.com/spawn/spawn/internal/ledger"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/turn"
)

const (
	// retryPause follows a delivery that has failed.
	retryPause = 2 * time.Second
	// obstaclePatience lets a person finish what they are typing before anybody is told of it.
	obstaclePatience = 10 * time.Second
)

// deliveries types queued prompts, to each agent on its own, so that a slow one holds up no other.
type deliveries struct {
	looker   state.Looker
	troubles *troubles

	mu       sync.Mutex
	underWay map[string]bool
	over     []string
	blocked  map[string]time.Time // since when an obstacle has been in each agent's way
}

func newDeliveries(looker state.Looker, troubles *troubles) *deliveries {
	return &deliveries{looker: looker, troubles: troubles, underWay: map[string]bool{}, blocked: map[string]time.Time{}}
}

// start begins to deliver the agent's next prompt, if it is free for one.
func (d *deliveries) start(ctx context.Context, look *state.Look) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.underWay[look.Name] || look.Unsaved != nil || !turn.Deliverable(look) {
		return
	}
	d.underWay[look.Name] = true
	go func() {
		d.deliver(ctx, look)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.underWay, look.Name)
		d.over = append(d.over, look.Name)
	}()
}

func (d *deliveries) deliver(ctx context.Context, look *state.Look) {
	id := look.Record.Ledger.Next().ID
	err := turn.Deliver(ctx, d.looker, look)
	obstacle, obstructed := errors.AsType[turn.Obstacle](err)
	if d.obstructedFor(look.Name, obstructed) > obstaclePatience {
		err = d.looker.Store.UpdateLedger(ctx, look.Name, func(l *ledger.Ledger) { l.Obstruct(id, obstacle.Error(), time.Now()) })
	} else if obstructed {
		err = nil
	}
	if err != nil || obstructed {
		_ = deadline.Sleep(ctx, retryPause) // only the watcher's end cuts it short
	}
	// A dialog or an end is an event of its own.
	expected := fault.Is(err, fault.Dialog) || fault.Is(err, fault.NotRunning) || fault.Is(err, fault.NoSuchAgent)
	if err != nil && !expected && !d.runIsOver(ctx, look) {
		d.troubles.log(look.Name, fmt.Sprintf("cannot deliver turn %d: %v", id, err))
	}
}

// runIsOver looks again, since tmux fails in many ways as its server dies, and before the agent has gone.
func (d *deliveries) runIsOver(ctx context.Context, was *state.Look) bool {
	ctx, cancel := context.WithTimeout(ctx, retryPause)
	defer cancel()
	look, err := d.looker.Look(ctx, was.Name, state.Options{})
	if err != nil {
		return fault.Is(err, fault.NoSuchAgent)
	}
	return look.Record.Run.Mark != was.Record.Run.Mark || look.State.Over() || look.Orphaned()
}

func (d *deliveries) obstructedFor(name string, obstructed bool) time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !obstructed {
		delete(d.blocked, name)
		return 0
	}
	d.blocked[name] = cmp.Or(d.blocked[name], time.Now())
	return time.Since(d.blocked[name])
}

// ended returns the agents whose deliveries have, since the last call.
func (d *deliveries) ended() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	over := d.over
	d.over = nil
	return over
}

func (d *deliveries) busy() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.underWay) > 0
}
