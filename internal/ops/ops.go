// Package ops holds every verb of spawn, and every rule about who may use it. A verb is a method:
//
//	func (o *Ops) Verb(ctx context.Context, c caller.Caller, req VerbRequest) (Result, error)
//
// Requests and results are plain values. A request that names a Host is carried out there, by the same method.
// What a verb has to say beside its result goes to the context's listener: see package notes.
// No verb reads the process's environment, prints, or execs, so one process may serve many callers at once, and for long.
package ops

import (
	"context"

	"github.com/spawn/spawn/internal/caller"
	"github.com/spawn/spawn/internal/environ"
	"github.com/spawn/spawn/internal/launch"
	"github.com/spawn/spawn/internal/notify"
	"github.com/spawn/spawn/internal/paths"
	"github.com/spawn/spawn/internal/provider"
	"github.com/spawn/spawn/internal/record"
	"github.com/spawn/spawn/internal/state"
	"github.com/spawn/spawn/internal/systemd"
	"github.com/spawn/spawn/internal/watcher"
)

// Ops is spawn for one state folder. It is safe for concurrent use.
type Ops struct {
	paths     paths.Paths
	store     record.Store
	providers *provider.Registry
	watcher   *watcher.Starter
}

// BuiltIns are the providers that are part of spawn.
type BuiltIns = provider.BuiltIns

// New returns the Ops for these folders. env is where plugins are looked for, and what they start with.
func New(p paths.Paths, builtIns BuiltIns, env environ.List) *Ops {
	store := record.Store{Dir: p.State}
	notifier := notify.Notifier{Paths: p, Journal: store.Journal(), Env: env}
	store.Post = notifier.Post
	return &Ops{paths: p, store: store, providers: provider.NewRegistry(builtIns, p, env), watcher: &watcher.Starter{Store: store, Notifier: notifier}}
}

// Release ends every plugin's process, for a caller that is about to exit, exec or attach. A later verb starts what it needs.
func (o *Ops) Release() {
	o.providers.Close()
	o.watcher.Wait()
}

func (o *Ops) looker(c caller.Caller) state.Looker {
	ensureWatcher := func(ctx context.Context) { o.watcher.Ensure(ctx, c) }
	return state.Looker{Store: o.store, Providers: o.providers, Tmux: c.Tmux(), Env: c.Env, Host: c.Origin.Host, Settled: ensureWatcher}
}

// actor is the looker for a verb that the journal puts down to the caller.
func (o *Ops) actor(ctx context.Context, c caller.Caller) state.Looker {
	looker := o.looker(c)
	looker.By = o.by(ctx, c)
	return looker
}

func (o *Ops) planner(c caller.Caller, who identity) launch.Planner {
	return launch.Planner{Caller: c, Paths: o.paths, Store: o.store, Providers: o.providers, Agents: who.agents, MustAsk: who.asks(), By: who.by}
}

func serviceManager(c caller.Caller) systemd.Manager { return systemd.Manager{Env: c.Env} }

// refreshLocked takes a name's lock, and then a look. The caller unlocks if there is no error.
func (o *Ops) refreshLocked(ctx context.Context, looker state.Looker, name string) (look *state.Look, unlock func(), err error) {
	// First, so that a mistyped name leaves no lock file.
	if _, err := o.store.Load(name); err != nil {
		return nil, nil, err
	}
	if unlock, err = o.store.LockName(ctx, name); err != nil {
		return nil, nil, err
	}
	if look, err = looker.Refresh(ctx, name, state.Options{}); err != nil {
		unlock()
		return nil, nil, err
	}
	return look, unlock, nil
}
