package fleet

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spawn/spawn/internal/deadline"
	"github.com/spawn/spawn/internal/journal"
	"github.com/spawn/spawn/internal/notes"
	"github.com/spawn/spawn/internal/ops"
)

// Follow shows what Log would return, and then each host's events as they come, until ctx ends or show fails.
// A host that drops out is asked again from where it had got to, so nothing is missed or shown twice.
func (f Fleet) Follow(ctx context.Context, since time.Duration, show func([]journal.Event) error) error {
	began := time.Now()
	answers, err := f.logs(ctx, since, true)
	if err != nil {
		return err
	}
	if err := show(merged(answers)); err != nil {
		return err
	}
	var showing sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for _, a := range answers {
		host := follower{fleet: f, period: a.period, began: began, position: a.result.Position, down: a.err != nil}
		group.Go(func() error {
			return host.run(ctx, func(events []journal.Event) error {
				showing.Lock()
				defer showing.Unlock()
				return show(events)
			})
		})
	}
	return group.Wait()
}

// follower is where one host has got to.
type follower struct {
	fleet    Fleet
	period   ops.Period
	began    time.Time         // when the period was asked for
	position *journal.Position // nil until the host has answered
	down     bool
}

func (h *follower) run(ctx context.Context, show func([]journal.Event) error) error {
	for deadline.Sleep(ctx, h.pause()) == nil {
		log, err := h.ask(ctx)
		if ctx.Err() != nil {
			break
		}
		h.tell(ctx, err)
		if h.down {
			continue
		}
		h.position = log.Position
		if err := show(log.Events); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (h *follower) pause() time.Duration {
	if h.down {
		return 3 * time.Second // a server may ban a client that keeps failing
	}
	return 100 * time.Millisecond
}

func (h *follower) ask(ctx context.Context) (ops.Log, error) {
	req := ops.LogRequest{Period: h.period, Follow: true, After: h.position}
	if req.Since > 0 {
		req.Since += time.Since(h.began)
	}
	if !h.down {
		req.Wait = 30 * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, req.Wait+h.fleet.timeout())
	defer cancel()
	return h.fleet.Ops.Log(ctx, h.fleet.Caller, req)
}

// tell notes a host's going and its return, once each.
func (h *follower) tell(ctx context.Context, err error) {
	switch {
	case err != nil && !h.down:
		h.fleet.tellLeftOut(ctx, h.period.Host, err)
	case err == nil && h.down:
		notes.Tellf(ctx, "%s is back", hostName(h.period.Host))
	}
	h.down = err != nil
}
