package ops

import (
	"context"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/fate"
	"github.com/spawn/spawn/internal/watcher"
)

// WatchVerb is the hidden command that is the watcher.
const WatchVerb = watcher.Verb

// Watch carries out one step of that command.
func (o *Ops) Watch(ctx context.Context, c caller.Caller, step string) error {
	if step == watcher.DetachStep {
		return watcher.Detach(ctx, c, o.store, o.paths)
	}
	looker := o.looker(c)
	looker.By, looker.Settled = fate.Spawn, nil
	return watcher.Watcher{Looker: looker, Notifier: o.watcher.Notifier, Self: c.Process()}.Serve(ctx)
}
